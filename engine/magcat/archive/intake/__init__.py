"""From files to commits, in this order:

target      what the user and the store ask for
finding     the files, less those that the log has; `sharing` gives each --part its own
choosing    what goes in, by the headers that `surveying` reads
taking      tasks for the workers, and the account of what they did
staging     on a worker: each file's records, written as pieces
publishing  commits the pieces, after the `merging` that `reconciling` and `versions` call for
"""

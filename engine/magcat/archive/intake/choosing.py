"""Learn what each file holds, and decide, before any work, what goes into the store."""

from collections import Counter
from dataclasses import dataclass, field, replace

from magcat.archive.identity import parse_name
from magcat.archive.images.camera import REFUSED
from magcat.archive.intake.finding import File
from magcat.archive.intake.surveying import foretold, surveyed
from magcat.archive.intake.target import Target
from magcat.archive.products import Product
from magcat.archive.recognition import Holding
from magcat.errors import MagcatError
from magcat.runtime import Failure


@dataclass(frozen=True)
class Stream:
    """What a store may hold only one of."""

    product: str
    spacecraft: str
    synthetic: bool

    def __str__(self) -> str:
        return " ".join(filter(None, ["synthetic" * self.synthetic, self.spacecraft, self.product]))


@dataclass
class Choice:
    stream: Stream | None = None
    wanted: dict[File, list[Holding]] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    failed: dict[File, str] = field(default_factory=dict)
    foreign: list[File] = field(default_factory=list)
    """Deliveries that can never add to this store."""

    @property
    def seconds(self) -> float:
        return sum(file.reading_seconds for file in self.wanted)

    @property
    def causes(self) -> dict[str, str]:
        return {str(file.path): cause for file, cause in self.failed.items()}


def choose(files: list[File], target: Target) -> Choice:
    products, stored = list(target.products.values()), target.stored
    picked, spacecraft = target.picked, target.spacecraft
    choice, streams = Choice(), Counter[Stream]()
    hosts = {name: product.name for product in reversed(products) for name in product.companions}
    hosts.pop(picked or (stored.product if stored else ""), None)

    def is_unwanted(holdings: list[Holding]) -> bool:
        return all(_objection(_hosted(held, hosts), picked, spacecraft) for held in holdings)

    # A text table is known by its columns alone, so nothing tells of it beforehand.
    may_tell = any(product.name == picked and not product.columns for product in products)
    told = {file: foretold(file, products) for file in files if may_tell and not file.named}
    told = {file: holdings for file, holdings in told.items() if holdings and is_unwanted(holdings)}
    found = told | surveyed([file for file in files if file not in told], products)
    passed_over = {}
    for file in files:
        holdings = found[file]
        if isinstance(holdings, Failure):
            if _is_named_as_another(file, products, picked):
                choice.skipped[str(file.path)] = f"is unreadable, and not named like {picked}"
            else:
                choice.failed[file] = holdings.cause
            continue
        holdings = [_hosted(held, hosts) for held in holdings]
        faulty = [held for held in holdings if held.fault]
        objections = {h: _objection(h, picked, spacecraft) for h in holdings if not h.fault}
        wanted = [held for held, objection in objections.items() if not objection]
        streams.update(
            Stream(held.product or "", held.spacecraft, held.synthetic) for held in wanted
        )
        if wanted or not holdings:
            choice.wanted[file] = [held for held in holdings if not objections.get(held)]
        elif faulty:
            choice.failed[file] = faulty[0].fault
        elif file.named or not (picked or spacecraft or holdings[0].member):
            choice.failed[file] = objections[holdings[0]]
            continue
        elif holdings[0].member:
            passed_over[file] = {(held.product, held.spacecraft) for held in holdings}
        for held, objection in objections.items():
            if objection:
                choice.skipped[_location(file, held)] = objection
    choice.stream = _only(streams, target)
    if (own := choice.stream or stored) and own.product == picked:
        pair = (own.product, own.spacecraft)
        choice.foreign = [file for file, pairs in passed_over.items() if pair not in pairs]
    return choice


def _hosted(held: Holding, hosts: dict[str, str]) -> Holding:
    """A companion's file counts as one of the product that it serves."""
    own = held.product or ""
    return replace(held, product=hosts[own], companion=own) if own in hosts else held


def _objection(held: Holding, picked: str | None, spacecraft: str | None) -> str:
    if held.product is None and held.dataset.lower() in REFUSED:
        return f"holds {held.dataset}: {REFUSED[held.dataset.lower()]}"
    if picked and held.product != picked:
        return f"holds {held.dataset}, not {picked}"
    if held.product is None:
        return f"holds {held.dataset}, which no product describes (see magcat products)"
    if spacecraft and held.spacecraft.lower() != spacecraft.lower():
        return f"holds {held.dataset}, which is not from {spacecraft}"
    return ""


def _is_named_as_another(file: File, products: list[Product], picked: str | None) -> bool:
    """In a mixed folder, an unreadable file of another dataset is no fault of this run."""
    dataset = parse_name(file.path.name).dataset
    if file.named or not picked or not dataset:
        return False
    names = {
        picked,
        *(name for each in products if each.name == picked for name in each.companions),
    }
    wanted = [product for product in products if product.name in names]
    return all(not each.columns and each.spacecraft_of(dataset) is None for each in wanted)


def _only(streams: Counter[Stream], target: Target) -> Stream | None:
    if len(streams) > 1:
        found = ", ".join(f"{stream} ({count} files)" for stream, count in streams.most_common())
        raise MagcatError(
            f"{target.path}: a store holds one product from one spacecraft, but these are {found}; "
            "pick with --product and --spacecraft, or name the files"
        )
    stream, stored = next(iter(streams), None), target.stored
    if stream and stored and stream != Stream(stored.product, stored.spacecraft, stored.synthetic):
        raise MagcatError(
            f"{target.path}: the store holds {stored.title}, and these files hold {stream}"
        )
    return stream


def _location(file: File, held: Holding) -> str:
    return file.source(held.member, 0).location

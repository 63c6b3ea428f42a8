"""Electrons as a kappa distribution, with more or less flux along the magnetic field."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Population:
    """`beam` is the excess of flux along the field.

    Density (cm^-3) and temperature (eV) are those of the Maxwellian that the core resembles.
    """

    name: str
    density: float
    temperature: float
    beam: float


_KAPPA = 6
_KAPPA_DENSITY = math.gamma(_KAPPA - 0.5) * _KAPPA**1.5 / math.gamma(_KAPPA + 1)
# A Maxwellian's differential energy flux is this x n E^2 T^-1.5 exp(-E / T), in cm, s and eV.
_FLUX_SCALE = 5.32e6
_PHOTOELECTRON_FLUX, _PHOTOELECTRON_EV = 2e8, 7


@dataclass(frozen=True)
class Plasma:
    """The state at each of some times. `population` indexes a list of them."""

    population: np.ndarray
    density: np.ndarray
    temperature: np.ndarray
    beam: np.ndarray
    potential: np.ndarray
    """The spacecraft's, in V."""

    def take(self, rows: np.ndarray) -> Plasma:
        return Plasma(**{name: values[rows] for name, values in vars(self).items()})

    def moments(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The true density, and the temperatures along and across the field."""
        # Over the sphere, the means of cos^2, cos^8 and cos^10 are 1/3, 1/9 and 1/11.
        beamed = 1 + self.beam / 9
        mean = self.temperature * _KAPPA / (_KAPPA - 1.5)
        along = mean * (1 + 3 * self.beam / 11) / beamed
        return _KAPPA_DENSITY * self.density * beamed, along, (3 * mean - along) / 2

    def energy_flux(self, energy: np.ndarray, pitch: np.ndarray) -> np.ndarray:
        """Flux (time, pitch, bin) reaching a charged spacecraft at `energy` (time, bin) in eV."""
        ambient = energy - self.potential[:, None]
        temperature = self.temperature[:, None]
        # Phase-space density is that of the ambient energy; the flux scales with the measured one.
        shape = (1 + np.maximum(ambient, 0) / (_KAPPA * temperature)) ** -(_KAPPA + 1)
        natural = _FLUX_SCALE * self.density[:, None] * energy**2 * temperature**-1.5 * shape
        photoelectrons = _PHOTOELECTRON_FLUX * np.exp(-energy / _PHOTOELECTRON_EV)
        along_field = 1 + self.beam[:, None] * np.cos(np.radians(pitch)) ** 8
        flux = along_field[:, :, None] * np.where(ambient > 0, natural, 0)[:, None, :]
        flux += np.where(ambient > 0, 0, photoelectrons)[:, None, :]
        return flux


def floating_potential(density: np.ndarray) -> np.ndarray:
    """In V: the thinner the plasma, the more a sunlit spacecraft charges."""
    return 6 * density**-0.4

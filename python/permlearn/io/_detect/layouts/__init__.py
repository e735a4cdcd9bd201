"""The evidence for each layout. Each module here has a class `Detect`."""

from importlib import import_module

from permlearn.io._detect.detector import Detector
from permlearn.io._layouts import LAYOUTS

DETECTORS: dict[str, Detector] = {
    name: import_module(f"{__name__}.{name}").Detect() for name in LAYOUTS
}

"""The settings of `make docs`."""

from importlib.metadata import version as installed_version

import permlearn

project = "permlearn"
release = installed_version("permlearn")
html_title = f"permlearn {release}"
html_theme = "furo"
html_show_copyright = False
extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_gallery.gen_gallery",
]
templates_path = ["_templates"]
exclude_patterns = ["_build", "_templates"]
myst_heading_anchors = 3
# A name in backticks becomes a link if it is one of ours.
default_role = "autolink"

# The reference lists whatever each module's `__all__` does.
autosummary_ignore_module_all = False
vars(permlearn).update({name: getattr(permlearn, name) for name in permlearn.__all__})
autodoc_typehints = "none"
numpydoc_show_class_members = False

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "within_subsection_order": "FileNameSortKey",
    "abort_on_example_error": True,
    "download_all_examples": False,
    "write_computation_times": False,
}

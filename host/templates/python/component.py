"""Where the build begins. The order matters: a module may keep the `open` that it first sees."""

import importlib

import bundle

bundle.install()
importlib.import_module("event_loop").install()
importlib.import_module("database").install()
importlib.import_module("app")

# componentize-py looks for this name here.
Tools = importlib.import_module("belljar").Tools
bundle.finish()

"""Run by path, to start a warden or a Python kernel with this package loaded as `_vt_runtime`."""

import gc
import importlib.util
import json
import os
import sys
import traceback


def main() -> None:
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [
        entry for entry in sys.path if os.path.realpath(entry) != os.path.realpath(folder)
    ]
    spec = importlib.util.spec_from_file_location(
        "_vt_runtime", os.path.join(folder, "__init__.py")
    )
    assert spec is not None
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    if sys.argv.pop(1) == "warden":
        importlib.import_module("_vt_runtime.warden").main(json.loads(sys.argv[1]), sys.argv[2:])
        return
    unused = dict.fromkeys(("debugpy", "jedi"))  # A third of the start-up, for editors only.
    sys.modules.update(unused)  # type: ignore[arg-type]
    gc.disable()  # Starting makes much that stays, and little garbage.
    if sys.platform == "linux":
        importlib.import_module("_vt_runtime.libraries").load_unheard()
    from ipykernel.kernelapp import IPKernelApp

    app = IPKernelApp.instance()
    try:
        app.initialize()
        for name in unused:
            del sys.modules[name]
        gc.freeze()
        gc.enable()
        app.start()
    except Exception:  # As when a port is taken. Its threads would keep it from ever ending.
        traceback.print_exc(file=sys.__stderr__)
        os._exit(1)


if __name__ == "__main__":
    main()

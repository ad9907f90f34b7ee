"""The `compile` command."""

import time

from latticework.errors import InputError


def command() -> None:
    """Compile the kernels that are not stored yet, on all cores, so that no later run waits."""
    from latticework._jit import ahead, machine, store
    from latticework.threads import thread_count

    started, target = time.perf_counter(), machine.host()
    wanted = ahead.signatures(ahead.SHIPPED, ahead.OTHERS)
    missing = [signature for signature in wanted if not ahead.is_stored(signature)]
    if not missing:
        print(f"All {len(wanted)} kernels are stored for {target.cpu}.")
        return
    if not store.is_writable():
        places = " or ".join(map(str, store.folders()))
        raise InputError(f"cannot write to {places}. Set {store.VARIABLE} to a folder of your own")
    print(f"Compiling {len(missing)} of {len(wanted)} kernels for {target.cpu}.", flush=True)
    folders = set(ahead.compile_all(missing, [target], thread_count(-1)))
    if None in folders:
        raise InputError(
            f"some kernels could not be stored. Free some space, or set {store.VARIABLE}"
        )
    places = " and ".join(sorted(map(str, folders)))
    print(f"Stored in {places}, after {time.perf_counter() - started:.0f} s.")

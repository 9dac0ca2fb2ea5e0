import gc


def pytest_collection_finish():
    """Collecting the libraries over and over would be a twentieth of the tests' time."""
    gc.freeze()
    gc.set_threshold(20_000)


def pytest_unconfigure():
    gc.unfreeze()  # or pyslang reports its objects as leaked

from lineside.dsp.compiled import compiled


def test_a_function_with_nowhere_to_be_cached_is_still_compiled():
    namespace = {}
    exec("def double(x): return 2 * x", namespace)  # it has no file, so numba finds no folder
    double = compiled(nogil=True)(namespace["double"])
    assert double(21) == 42
    assert double.signatures

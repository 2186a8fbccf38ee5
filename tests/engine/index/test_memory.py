import threading
from concurrent.futures import ThreadPoolExecutor

from tgrepd_engine.runtime.lasting import lasting_property


def test_threads_that_race_for_a_property_get_one_value():
    both_inside = threading.Barrier(2, timeout=10)

    class Holder:
        @lasting_property
        def value(self):
            both_inside.wait()
            return object()

    holder = Holder()
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: holder.value, range(2))
    assert first is second is holder.value

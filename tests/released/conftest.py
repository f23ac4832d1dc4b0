import pytest


@pytest.fixture
def farhop(farhop):
    return lambda *words, **options: farhop(
        *words, *([] if any("auto.tries" in word for word in words) else ["++auto.tries=null"]), **options
    )

"""
Functions put together from the standard library's and pandas' own.

A lambda can be pickled only as bytecode, which needs cloudpickle and the same Python to load. These pickle by name.
"""

from collections.abc import Callable, Mapping
from functools import partial, reduce
from itertools import repeat
from operator import attrgetter, call, contains, getitem, methodcaller
from typing import Any

from pandas.core.common import pipe

Step = Callable[[Any], Any]


def chain(*steps: Step) -> Step:
    """x -> steps[-1](...(steps[0](x)))"""
    return partial(reduce, pipe, steps)


UNCHANGED = chain()


def each_of(*steps: Step) -> Step:
    """x -> [step(x) for step in steps]"""
    return chain(repeat, partial(map, call, steps), list)


def when(test: Step, then: Step, otherwise: Step = UNCHANGED) -> Step:
    """x -> then(x) if test(x) else otherwise(x)"""
    branch = chain(test, bool, partial(getitem, (otherwise, then)))
    return chain(each_of(branch, UNCHANGED), partial(reduce, call))


def looked_up(table: Mapping[Any, Any], key: Step = UNCHANGED, otherwise: Step = UNCHANGED) -> Step:
    """x -> table[key(x)] if key(x) in table else otherwise(x)"""
    return when(chain(key, partial(contains, table)), chain(key, partial(getitem, table)), otherwise)


def method_of(owner: object, name: str) -> Step:
    """x -> owner.name(x). A bound method would do, but cloudpickle saves one in a form that needs cloudpickle."""
    return chain(partial(methodcaller, name), partial(pipe, owner))


def accessor(path: str, *arguments: Any) -> Step:
    """For "dt.round": x -> x.dt.round(*arguments)"""
    owner, _, name = path.rpartition(".")
    return chain(attrgetter(owner), methodcaller(name, *arguments))

"""A rule together with what must be checked before it runs."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, is_dataclass, replace
from functools import cached_property
from inspect import Parameter, signature
from typing import Any, NoReturn, Protocol, get_args

import numpy as np

from tansig.algorithms.options import checked
from tansig.algorithms.protocols import Step, Vector
from tansig.errors import InputError, Remedy, check_choice

Rule = Callable[..., Iterator[Step]]

# Below this many bytes of matrices, the machine is not asked how much memory it has.
SURELY_FITS = 2**26


@dataclass(frozen=True)
class Algorithm:
    """A generator function `rule(objective, weights, **options)`, whose signature is its specification.

    The objective's annotation names the protocol that it needs. The other parameters are the options.
    One whose default is a dataclass stands for that class's fields, and `lambda_` is spelt `lambda`.
    """

    name: str
    rule: Rule
    family: str = "custom"
    min_grad: float = 1e-5
    matrices: int = 0  # how many n x n matrices are alive at its peak

    def __call__(self, objective: Any, weights: Vector, /, **options: Any) -> Iterator[Step]:
        """The steps from these weights, with no stopping rule and no record."""
        return self.rule(objective, weights, **self._arguments(options))

    @property
    def options(self) -> dict[str, Any]:
        """Each option with its default."""
        return {name: default for name, (default, _) in self._specification.items()}

    @property
    def needs(self) -> list[list[str]]:
        """What it asks of an objective: the names in each protocol that would serve."""
        annotation = self._parameters[0].annotation
        return [
            [name for name in dir(protocol) if not name.startswith("_")]
            for protocol in get_args(annotation) or [annotation]
            if Protocol in getattr(protocol, "__bases__", ())
        ]

    def check_options(self, options: Mapping[str, Any]) -> None:
        """Refuse a wrong name, value or combination of options."""
        arguments = self._arguments(options)
        # Our rules check combinations first, so run them until they ask for data.
        if self.family != "custom":
            with suppress(_Touched):
                next(self.rule(_Untouchable(), np.zeros(1), **arguments))

    def check_objective(self, objective: object) -> None:
        lacks = [[name for name in names if not hasattr(objective, name)] for names in self.needs]
        if lacks and all(lacks):
            wanted = " or ".join(dict.fromkeys(" and ".join(names) for names in lacks))
            raise InputError(f"{self.name} needs {wanted}, which {type(objective).__name__} lacks.")

    def check_memory(self, n_weights: int) -> None:
        needed = self.matrices * 8 * n_weights**2
        if needed > SURELY_FITS:
            from psutil import virtual_memory

            if needed > (free := virtual_memory().available):
                raise InputError(
                    f"{self.name} needs {needed / 1e9:,.1f} GB for its {n_weights:,} x {n_weights:,} "
                    f"matrices, and {free / 1e9:,.1f} GB are free.",
                    Remedy("With {} there is no matrix.", "algorithm", "trainscg"),
                    Remedy("A lower {} gives fewer weights.", "hidden"),
                )

    @cached_property
    def _parameters(self) -> list[Parameter]:
        try:
            parameters = signature(self.rule, eval_str=True).parameters
        except NameError:  # annotations that only a type checker can resolve
            parameters = signature(self.rule).parameters
        return list(parameters.values())

    @cached_property
    def _specification(self) -> dict[str, tuple[Any, Any]]:
        specification = {}
        for parameter in self._parameters[2:]:
            default = parameter.default
            if is_dataclass(default) and not isinstance(default, type):
                for name, value in asdict(default).items():
                    specification[name] = value, type(default).__annotations__.get(name)
            elif parameter.kind not in (Parameter.VAR_KEYWORD, Parameter.VAR_POSITIONAL):
                specification[parameter.name.removesuffix("_")] = default, parameter.annotation
        return specification

    def _arguments(self, options: Mapping[str, Any]) -> dict[str, Any]:
        takes_any = any(parameter.kind is Parameter.VAR_KEYWORD for parameter in self._parameters)
        arguments = {}
        for name, value in options.items():
            if not takes_any:
                check_choice(f"{self.name} option", name, self._specification)
            _, annotation = self._specification.get(name, (None, None))
            arguments[name] = checked(f"{self.name} option {name}", value, annotation)
        for parameter in self._parameters[2:]:
            default, name = parameter.default, parameter.name.removesuffix("_")
            if is_dataclass(default) and not isinstance(default, type):
                fields = {field: arguments.pop(field) for field in asdict(default) if field in arguments}
                arguments[parameter.name] = replace(default, **fields)
            elif name in arguments:
                arguments[parameter.name] = arguments.pop(name)
        return arguments


class _Touched(Exception):
    pass


class _Untouchable:
    def __getattr__(self, name: str) -> NoReturn:
        raise _Touched

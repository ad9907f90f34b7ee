"""A user's torch modules inside an estimator: copied, called, saved, and handed back to `load`.

The module that the user gave is never changed. The network trains a copy, and the model file holds
that copy's weights but none of its code.
"""

import copy
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self, TypeVar

import torch
from torch import Tensor, nn

from latticework._pickles import pickled_model
from latticework.data.modelfile.container import StoredModel
from latticework.errors import InputError
from latticework.models.base import USER_CODE
from latticework.nn.training.estimator import NeuralEstimator
from latticework.nn.training.network import Network, evaluating, to_arrays, to_tensors


class OwnModule(nn.Module):
    """The user's module for one `argument`. A subclass adapts it to its place in a network."""

    def __init__(self, argument: str, modules: Mapping[str, nn.Module]) -> None:
        super().__init__()
        self.argument, self.module = argument, modules[argument]

    def call(self, *inputs: Any, **options: Any) -> Any:
        try:
            return self.module(*inputs, **options)
        except Exception as error:
            given = " and ".join(map(described, [*inputs, *options.values()]))
            error.add_note(f"raised by your {self.argument}, which was given {given}")
            raise

    def checked(self, output: Any, *shape: int | str) -> Tensor:
        """`output`, if it has this shape. A name stands for any size above 0."""
        if isinstance(output, Tensor) and output.is_floating_point() and output.ndim == len(shape):
            pairs = zip(output.shape, shape, strict=True)
            if all(size > 0 if isinstance(want, str) else size == want for size, want in pairs):
                return output
        raise ValueError(
            f"{self.argument} must return floats of shape {_shape_text(shape)}, "
            f"but it returned {described(output)}"
        )

    def probe(self, function: Callable[[Tensor], Tensor], example: Tensor) -> Tensor:
        """What `function`, which calls this module, gives for one example.

        Refuses a module that mixes the examples of a batch, as torch's recurrent and attention
        layers do unless they have `batch_first`. Their output has the right shape all the same.
        """
        outputs = []
        for neighbour in example, (example == 0).to(example):
            with evaluating(self), torch.random.fork_rng([]):
                outputs.append(function(torch.stack([neighbour, example, neighbour]))[1])
        if not torch.allclose(outputs[0], outputs[1], rtol=1e-3, atol=1e-5, equal_nan=True):
            raise ValueError(
                f"what {self.argument} returns for an example depends on the others in its batch. "
                "The batch is the first axis, so give torch's layers batch_first=True"
            )
        return outputs[0]


class HostNetwork(Network):
    """A network that can hold a user's modules. `spec["modules"]` has them, and is not kept."""

    places: ClassVar[Mapping[str, str]]  # for each argument, the attribute that holds its adapter

    def __init__(self, spec: Mapping[str, Any]) -> None:
        super().__init__({key: value for key, value in spec.items() if key != "modules"})

    @property
    def own_modules(self) -> dict[str, nn.Module]:
        parts = (getattr(self, place) for place in self.places.values())
        return {part.argument: part.module for part in parts if isinstance(part, OwnModule)}

    def frozen_weights(self) -> list[Tensor]:
        """A checkpoint does not hold these, so it must find them unchanged."""
        return [weight for weight in self.parameters() if not weight.requires_grad]

    @classmethod
    def prefix(cls, argument: str) -> str:
        """Of the names of that module's weights."""
        return f"{cls.places[argument]}.module."

    def __reduce__(self) -> tuple[Any, ...]:
        if not (modules := self.own_modules):
            return pickled_model(self)
        # The user's modules are pickled whole, so the state is that of the other layers.
        prefixes = tuple(map(self.prefix, modules))
        others = {k: v for k, v in self.state_dict().items() if not k.startswith(prefixes)}
        stand_ins = {name: nn.Identity() for name in modules}
        state = self.spec | {"modules": stand_ins}, to_arrays(others)
        return pickled_model(self, state, **modules)

    def with_objects(self, **modules: nn.Module) -> Self:
        for name, module in modules.items():
            getattr(self, self.places[name]).module = module
        return self


N = TypeVar("N", bound=HostNetwork)


class HostEstimator(NeuralEstimator[N]):
    """An estimator of a `HostNetwork`. It has an argument for each of the network's `places`."""

    @property
    def modules_(self) -> dict[str, nn.Module]:
        """The trained copies of your own modules, by the names of their arguments."""
        return self._fitted.own_modules

    def _copied_modules(self) -> dict[str, nn.Module]:
        given = {name: getattr(self, name) for name in self._model_type.places}
        return copies({name: module for name, module in given.items() if module is not None})

    def _settings(self) -> dict[str, Any]:
        unused = dict.fromkeys(self._model_type.places)
        return super()._settings() | unused | dict.fromkeys(self.modules_, USER_CODE)

    def _restored_model(self, stored: StoredModel) -> Any:
        try:
            modules = self._copied_modules()
        except ValueError as error:
            raise InputError(str(error), stored.name) from error
        # One at a time, so that a wrong module is told from a damaged file.
        for name, module in modules.items():
            prefix = self._model_type.prefix(name)
            arrays = {k[len(prefix) :]: v for k, v in stored.arrays.items() if k.startswith(prefix)}
            try:
                module.load_state_dict(to_tensors(arrays))
            except RuntimeError as error:
                cause = " ".join(str(error).split())[:300]
                problem = f"your {name} is not built like the one that was trained ({cause})"
                raise InputError(problem, stored.name) from error
        header = stored.header["model"] | {"modules": modules}
        return self._model_type.from_state(header, stored.arrays)


def copies(modules: Mapping[str, Any]) -> dict[str, nn.Module]:
    """In float32 on the CPU. They are copied together, so a weight that they share stays shared."""
    for name, module in modules.items():
        if not isinstance(module, nn.Module):
            raise ValueError(f"{name} must be an instance of torch.nn.Module, not {module!r:.60}")
        if isinstance(module, torch.jit.ScriptModule):
            raise ValueError(f"{name} is TorchScript. Give the module that it was made from")
        for key, value in module.state_dict().items():
            if not isinstance(value, Tensor):
                raise ValueError(f"{name} has the state {key}, but a model file holds only tensors")
    return {name: module.cpu().float() for name, module in copy.deepcopy(dict(modules)).items()}


def described(value: Any) -> str:
    if isinstance(value, Tensor):
        return f"{str(value.dtype).removeprefix('torch.')} of shape {_shape_text(value.shape)}"
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(described, value))}]"
    return "None" if value is None else f"a {type(value).__name__}"


def _shape_text(shape: Any) -> str:
    return f"({', '.join(map(str, shape))}{',' * (len(shape) == 1)})"

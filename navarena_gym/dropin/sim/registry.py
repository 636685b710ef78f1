"""The controls and noise models that actions and sensors name."""

import re
from typing import Any


class _Registry:
    """Both `register_` methods work as a plain call, as a decorator, and as a decorator with keywords."""

    def __init__(self) -> None:
        self._controls: dict[str, Any] = {}
        self._noise_models: dict[str, Any] = {}

    def register_move_fn(
        self, controller: Any = None, *, name: str | None = None, body_action: bool | None = None
    ) -> Any:
        """Add a control.

        Args:
            controller: A subclass of `SceneNodeControl`.
            name: What an `ActionSpec` calls it. By default, `MoveForward` is called `move_forward`.
            body_action: Whether it moves the body, and not only the sensors. It must be given.
        """
        if body_action is None:
            raise AssertionError("register_move_fn needs body_action=True or body_action=False")

        def register(control_class: Any) -> Any:
            snake_case = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", control_class.__name__).lower()
            self._controls[name or snake_case] = control_class(body_action)
            return control_class

        return register if controller is None else register(controller)

    def register_noise_model(self, noise_model: Any = None, *, name: str | None = None) -> Any:
        """Add a sensor noise model.

        Args:
            noise_model: A subclass of `SensorNoiseModel`.
            name: What a `SensorSpec` calls it. By default, the name of the class.
        """

        def register(model_class: Any) -> Any:
            self._noise_models[name or model_class.__name__] = model_class
            return model_class

        return register if noise_model is None else register(noise_model)

    def get_move_fn(self, name: str) -> Any:
        """Return the control of this name, or None."""
        return self._controls.get(name)

    def get_noise_model(self, name: str) -> Any:
        """Return the class of the noise model of this name, or None."""
        return self._noise_models.get(name)


registry = _Registry()

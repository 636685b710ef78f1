"""The controls, noise models and pose extractors that settings name."""

import re
from typing import Any


class _Registry:
    """Each `register_` method works as a plain call, as a decorator, and as a decorator with keywords."""

    def __init__(self) -> None:
        self._controls: dict[str, Any] = {}
        self._noise_models: dict[str, Any] = {}
        self._pose_extractors: dict[str, Any] = {}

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
        return _register_class(self._noise_models, noise_model, name)

    def register_pose_extractor(self, pose_extractor: Any = None, *, name: str | None = None) -> Any:
        """Add a rule by which an `ImageExtractor` chooses poses.

        Args:
            pose_extractor: A subclass of `PoseExtractor`.
            name: What an `ImageExtractor` calls it. By default, the name of the class.
        """
        return _register_class(self._pose_extractors, pose_extractor, name)

    def get_move_fn(self, name: str) -> Any:
        """Return the control of this name, or None."""
        return self._controls.get(name)

    def get_noise_model(self, name: str) -> Any:
        """Return the class of the noise model of this name, or None."""
        return self._noise_models.get(name)

    def get_pose_extractor(self, name: str) -> Any:
        """Return the class of the pose extractor of this name, or None."""
        return self._pose_extractors.get(name)


def _register_class(classes: dict[str, Any], given: Any, name: str | None) -> Any:
    def register(new_class: Any) -> Any:
        classes[name or new_class.__name__] = new_class
        return new_class

    return register if given is None else register(given)


registry = _Registry()

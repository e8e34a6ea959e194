"""A pretrained vision model's summary of an image. It needs the `embedding` extra."""

import contextlib
import functools
import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
import PIL.Image
from msgspec import Meta

from dshape.arrays import Array, Arrays
from dshape.descriptors.image import Image
from dshape.descriptors.vector import RelativeView
from dshape.errors import InputError

_LOADING = threading.Lock()


class Embedding(RelativeView):
    """The model's pooled output, or else its first token."""

    model: Annotated[
        str, Meta(min_length=1, description="A Hugging Face vision model: its name, or a folder.")
    ] = "facebook/dinov2-small"
    side: Annotated[
        int,
        Meta(ge=32, le=4096, description="The longer side of what the model's preprocessor gets."),
    ] = 384

    image_seconds: ClassVar[float] = 0.1

    def __post_init__(self) -> None:
        # From another working directory, a relative folder would be taken for a name on the hub.
        if (folder := Path(self.model).expanduser()).is_dir():
            object.__setattr__(self, "model", str(folder.absolute()))

    def describe(self, image: Image) -> Arrays:
        return {"pixels": self._network().prepare(image.rgb(self.side))}

    def finish(self, batch: Arrays) -> Arrays:
        return {"vector": self._network().embed(batch["pixels"])}

    def _network(self) -> "_Network":
        with _LOADING:
            return _load(self.model)


class _Network:
    """A model and its preprocessor, shared by the threads of a process."""

    def __init__(self, name: str) -> None:
        try:
            import torch
            import transformers
            from safetensors import SafetensorError
        except ImportError as error:
            raise InputError(
                "the descriptor `embedding` needs PyTorch and Transformers; "
                'run `pip install ".[embedding]"` in a clone of dshape'
            ) from error
        torch.set_num_threads(1)  # Dask already runs a task on each core.
        # Or else Transformers asks a service on the hub to convert a model without safetensors.
        os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
        try:
            with _quiet(transformers.logging):
                model, report = transformers.AutoModel.from_pretrained(
                    name, trust_remote_code=False, use_safetensors=True, output_loading_info=True
                )
                self._processor = transformers.AutoImageProcessor.from_pretrained(
                    name, trust_remote_code=False
                )
        except (OSError, ValueError, ImportError, SafetensorError) as error:
            cause = " ".join(str(error).split()).split(". ")[0].rstrip(".")
            raise InputError(
                f"cannot load the model {name!r}: {cause}; set `model` to the name or folder "
                "of a Hugging Face vision model with safetensors weights"
            ) from error
        # Missing weights are drawn at random, anew in each process. Classifiers lack the pooler's.
        missing = sorted(report["missing_keys"])
        if needed := [key for key in missing if "pooler" not in key]:
            raise InputError(f"the model {name!r} lacks the weights {needed[0]}; choose another")
        self._name, self._pooled = name, not missing
        gpus = {"cuda": torch.cuda, "mps": torch.backends.mps}
        self._device = next((kind for kind, gpu in gpus.items() if gpu.is_available()), "cpu")
        self._model = model.to(self._device, torch.float32).eval()
        self._turn = threading.Lock()

    def prepare(self, rgb: Array) -> Array:
        pixels = self._processor(PIL.Image.fromarray(rgb), return_tensors="pt")["pixel_values"][0]
        return np.asarray(pixels.numpy(), np.float32)

    def embed(self, pixels: Array) -> Array:
        if self._device == "cpu":
            # One image fills a core, stays in its cache, and has the same bits in any batch.
            return np.concatenate([self._run(one[None]) for one in pixels])
        with self._turn:
            return self._run(pixels)

    def _run(self, pixels: Array) -> Array:
        import torch

        # Models of both images and text, such as CLIP, have a method for the image alone.
        forward = getattr(self._model, "get_image_features", self._model)
        with torch.inference_mode():
            output = forward(pixel_values=torch.tensor(pixels, device=self._device))
        vectors = np.asarray(self._summary(output).flatten(1).cpu().numpy())
        if not np.isfinite(vectors).all():
            raise InputError(f"the model {self._name!r} gives NaN or infinity; choose another")
        return vectors

    def _summary(self, output: Any) -> Any:
        if not hasattr(output, "last_hidden_state"):
            return output
        if self._pooled and getattr(output, "pooler_output", None) is not None:
            return output.pooler_output
        states = output.last_hidden_state
        return states[:, 0] if states.ndim == 3 else states.flatten(2).mean(2)


_load = functools.cache(_Network)


@contextlib.contextmanager
def _quiet(logging: Any) -> Iterator[None]:
    """Keep Transformers' progress bars and loading reports out of dshape's own."""
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()

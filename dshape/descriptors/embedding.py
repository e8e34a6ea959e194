"""A pretrained vision model's summary of an image. It needs the `embedding` extra."""

import functools
import threading
from typing import Annotated, Any, ClassVar

import numpy as np
from msgspec import Meta

from dshape.arrays import Array, Arrays, slices
from dshape.descriptors.image import Image
from dshape.descriptors.vector import Metric, VectorView
from dshape.errors import InputError

_LOADING = threading.Lock()


class Embedding(VectorView, frozen=True):
    metric: Metric = "cosine"
    model: Annotated[
        str, Meta(min_length=1, description="A Hugging Face vision model: its name, or a folder.")
    ] = "facebook/dinov2-small"
    side: Annotated[
        int,
        Meta(ge=32, le=4096, description="The longer side of what the model's preprocessor gets."),
    ] = 384

    image_seconds: ClassVar[float] = 0.1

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
        except ImportError as error:
            raise InputError(
                "The descriptor `embedding` needs PyTorch and Transformers: "
                'run `pip install ".[embedding]"` in a clone of dshape.'
            ) from error
        torch.set_num_threads(1)  # Dask already runs a task on each core.
        try:
            self._processor = transformers.AutoImageProcessor.from_pretrained(
                name, trust_remote_code=False
            )
            model, report = transformers.AutoModel.from_pretrained(
                name, trust_remote_code=False, use_safetensors=True, output_loading_info=True
            )
        except (OSError, ValueError) as error:
            cause = str(error).strip().splitlines()[0]
            raise InputError(f"Cannot load the vision model {name!r}: {cause}") from error
        self._pooled = not report["missing_keys"]
        self._model = model.float().eval()

    def prepare(self, rgb: Array) -> Array:
        return np.asarray(
            self._processor(rgb, input_data_format="channels_last")["pixel_values"][0]
        )

    def embed(self, pixels: Array) -> Array:
        import torch

        with torch.inference_mode():
            return self._model(pixel_values=torch.tensor(pixels)).pooler_output.numpy()


_load = functools.cache(_Network)

"""What other libraries offer for the same work. Each takes the files that dshape takes."""

import cv2
import faiss
import numpy as np
import pyefd
from scipy.spatial.distance import cdist
from skimage.feature import canny, local_binary_pattern

SIDE = 256


def grey(path):
    return cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)


def small_grey(path):
    pixels = grey(path)
    scale = min(1, SIDE / max(pixels.shape))
    return cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def elliptic_fourier(path):
    mask = cv2.threshold(grey(path), 0, 255, cv2.THRESH_OTSU)[1]
    contour = max(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len)
    return pyefd.elliptic_fourier_descriptors(contour[:, 0], order=20, normalize=True)


def edges(path):
    return canny(small_grey(path))


def binary_patterns(path):
    return np.bincount(local_binary_pattern(small_grey(path), 8, 1).astype(int).ravel())


def histogram(path):
    return cv2.calcHist([small_grey(path)], [0], None, [256], [0, 256])


def spectrum(path):
    square = cv2.resize(grey(path), (SIDE, SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)
    magnitude = cv2.magnitude(*cv2.split(cv2.dft(square, flags=cv2.DFT_COMPLEX_OUTPUT)))
    return cv2.resize(magnitude, (16, 16), interpolation=cv2.INTER_AREA)


DESCRIBERS = {
    "shape": ("pyefd", elliptic_fourier),
    "cfd": ("pyefd", elliptic_fourier),
    "harmonics": ("pyefd", elliptic_fourier),
    "photo": ("scikit-image's `canny`", edges),
    "psf10": ("scikit-image's `canny`", edges),
    "psf90": ("scikit-image's `canny`", edges),
    "lbp": ("scikit-image", binary_patterns),
    "gray": ("OpenCV", histogram),
    "fourier32": ("OpenCV", spectrum),
    "fourier128": ("OpenCV", spectrum),
}


def pairwise(vectors):
    return [
        ("`cdist`", lambda: cdist(vectors, vectors)),
        ("FAISS", lambda: np.sqrt(np.abs(faiss.pairwise_distances(vectors, vectors)))),
    ]


def flat_index(vectors):
    index = faiss.IndexFlatL2(vectors.shape[1])
    index.add(vectors)
    return index

"""Orientation, colour and scaling, against the ffmpeg program, its zimg filter and torchvision."""

import struct

import av
import numpy as np
import pytest
import torch
from helpers import ffmpeg
from playing import X264, lavfi, read, shown
from torchvision.models.video import R2Plus1D_18_Weights, R3D_18_Weights

from avlearn.extractors.families.torchvision_models import VideoResNet
from avlearn.media.grid import Geometry, Source, Unreadable
from avlearn.media.revision import revision as needed_revision

CARD = "testsrc2=s=64x48:r=8:d=0.25,gblur=sigma=1"
# Dim enough to lie below the knee of the tone curve.
DIM_CARD = f"{CARD},format=gbrp,lutrgb=r=20+val*0.65:g=20+val*0.65:b=20+val*0.65"
FROM_RGB = "zscale=min=gbr:tin=bt709:pin=bt709:rin=pc:r=tv:npl=203:agamma=0"
LOSSLESS = ["-c:v", "ffv1"]


@pytest.mark.parametrize("stored", ["64:48", "32:48"])
@pytest.mark.parametrize("signs", [(1, 1), (1, -1), (-1, 1), (-1, -1)])
@pytest.mark.parametrize("swaps_axes", [False, True])
def test_each_orientation_is_as_ffmpeg_shows_it(tmp_path, stored, signs, swaps_axes):
    ffmpeg(*lavfi(f"{CARD},scale={stored}"), *X264, "-pix_fmt", "yuv444p", path := tmp_path / "clip.mp4")
    a, b, c, d = (0, *signs, 0) if swaps_axes else (signs[0], 0, 0, signs[1])
    data = bytearray(path.read_bytes())
    struct.pack_into(">5i", data, data.rindex(b"tkhd") + 44, a << 16, b << 16, 0, c << 16, d << 16)
    path.write_bytes(data)
    size = (64, 48) if swaps_axes else (48, 64)
    clip, frames, revision = read(path, geometry=Geometry(48, size), pairs=True)
    assert np.abs(frames[0] - shown(path, size=size)[0]).mean() < 2
    assert np.abs(clip.pairs[1][0] - shown(path, "format=gray", (224, 224))[0, ..., 0]).mean() < 3
    assert revision == (a * d < b * c)


@pytest.mark.parametrize(
    ("conversion", "expected_revision"),
    [
        ("m=2020_ncl:p=2020:t=smpte2084", 1),
        ("m=2020_ncl:p=2020:t=smpte2084:r=pc", 1),
        ("m=2020_ncl:p=2020:t=arib-std-b67", 1),
        ("m=709:p=709:t=smpte2084", 1),
        ("m=709:p=smpte432:t=smpte2084", 1),
        ("m=ictcp:p=2020:t=smpte2084", 1),
        ("m=2020_ncl:p=2020:t=2020_10", 1),
        ("m=chroma-derived-nc:p=709:t=709", 1),
        ("m=ycgco:p=709:t=709", 1),
        ("m=2020_ncl:p=709:t=709", 0),
        ("m=fcc:p=709:t=709", 0),
        ("m=smpte240m:p=709:t=709", 0),
    ],
)
def test_a_video_in_other_colours_looks_like_its_source(tmp_path, conversion, expected_revision):
    ffmpeg(*lavfi(DIM_CARD), *LOSSLESS, plain := tmp_path / "plain.mkv")
    converted = f"{FROM_RGB}:{conversion},format=yuv444p10le"
    ffmpeg("-i", plain, "-vf", converted, *LOSSLESS, path := tmp_path / "other.mkv")
    clip, frames, revision = read(path, pairs=True)
    assert np.abs(frames[0] - shown(plain)[0]).mean() < 1.5
    assert np.abs(clip.pairs[1][0] - shown(plain, "format=gray", (224, 224))[0, ..., 0]).mean() < 6
    assert revision == expected_revision


@pytest.mark.parametrize("matrix", ["2020_cl", "chroma-derived-c"])
def test_constant_luminance_looks_like_its_source(tmp_path, matrix):
    ffmpeg(*lavfi(DIM_CARD), *LOSSLESS, plain := tmp_path / "plain.mkv")
    # zimg makes this signal from the light that a camera saw, so it is given that light.
    seen = "'maxval*if(lt(val/maxval,0.081),val/maxval/4.5,pow((val/maxval+0.099)/1.099,1/0.45))'"
    converted = f"format=gbrp16le,lutrgb=r={seen}:g={seen}:b={seen},{FROM_RGB}:tin=linear:m={matrix}:p=709:t=709"
    ffmpeg("-i", plain, "-vf", f"{converted},format=yuv444p10le", *LOSSLESS, path := tmp_path / "constant.mkv")
    _, frames, revision = read(path)
    assert np.abs(frames[0] - shown(plain)[0]).mean() < 1.5
    assert revision == 1


@pytest.mark.parametrize("matrix", [0, 3, 12, 13, 14])
def test_a_matrix_tag_that_cannot_hold_counts_as_none(tmp_path, matrix):
    ffmpeg(*lavfi(DIM_CARD), "-s", "128x96", *X264, plain := tmp_path / "plain.h264")
    ffmpeg("-i", plain, "-c", "copy", "-bsf:v", f"h264_metadata=matrix_coefficients={matrix}", tmp_path / "tagged.h264")
    assert np.abs(read(tmp_path / "tagged.h264")[1] - read(plain)[1]).mean() < 1


@pytest.mark.parametrize(("matrix", "name"), [(11, "ST 2085"), (15, "IPT-C2"), (16, "YCgCo-Re"), (17, "YCgCo-Ro")])
def test_a_matrix_that_is_not_converted_is_refused_by_name(tmp_path, matrix, name):
    tag = ["-bsf:v", f"h264_metadata=matrix_coefficients={matrix}"]
    ffmpeg(*lavfi(DIM_CARD), *X264, *tag, path := tmp_path / "tagged.h264")
    with pytest.raises(Unreadable, match=name):
        read(path)
    assert needed_revision(Source(str(path))) == 1


@pytest.mark.parametrize("tags", [[], ["-color_range", "pc", "-colorspace", "bt709"]])
def test_the_fields_of_an_interlaced_frame_blend(tmp_path, tags):
    fields = "testsrc2=s=256x192:r=4:d=1,tinterlace=interleave_top"
    ffmpeg(*lavfi(fields), *X264, "-flags", "+ildct", "-pix_fmt", "yuv444p", *tags, path := tmp_path / "interlaced.ts")
    _, frames, revision = read(path)
    assert np.abs(frames[0] - shown(path)[0]).mean() < 1
    assert revision == 1


def test_highlights_roll_off_and_keep_their_hue(tmp_path):
    nits = np.array([50, 100, 203, 400, 1000, 4000])
    light = np.stack([np.outer(nits, [1, 1, 1]), np.outer(nits, [1, 0.4, 0.1])]) / 203
    planes = light.repeat(24, 0).repeat(16, 1)[..., [1, 2, 0]].transpose(2, 0, 1)
    planes.astype("<f4").tofile(tmp_path / "light.raw")
    to_pq = f"{FROM_RGB}:tin=linear:m=2020_ncl:p=2020:t=smpte2084,format=yuv444p10le"
    raw = ["-f", "rawvideo", "-pix_fmt", "gbrpf32le", "-s", "96x48", "-i", tmp_path / "light.raw"]
    ffmpeg(*raw, "-vf", to_pq, *LOSSLESS, path := tmp_path / "bright.mkv")
    greys, oranges = read(path, geometry=Geometry(48, (48, 96)))[1][0, 12::24, 8::16]
    assert greys[:2, 0] == pytest.approx(255 * (nits[:2] / 203) ** (1 / 2.4), abs=1.5)
    assert (np.diff(greys[:, 0]) >= 3).all()
    assert greys[2, 0] > 220
    assert np.abs((oranges / oranges[:, :1]) ** 2.4 - [1, 0.4, 0.1]).max() < 0.02


@pytest.mark.parametrize(("name", "weights"), [("r2plus1d_18", R2Plus1D_18_Weights), ("r3d_18", R3D_18_Weights)])
@pytest.mark.parametrize("size", ["340x256", "360x640", "96x64"])
def test_video_resnets_get_what_torchvisions_transform_gives(tmp_path, name, weights, size):
    ffmpeg(*lavfi(f"testsrc2=s={size}:r=8:d=0.125,noise=alls=40:all_seed=1"), *X264, path := tmp_path / "clip.mp4")
    with av.open(path) as container:
        rgb = next(container.decode(video=0)).to_ndarray(format="rgb24")
    expected = weights.KINETICS400_V1.transforms()(torch.from_numpy(rgb).permute(2, 0, 1)[None])
    pixels, _ = VideoResNet.describe(name, None)
    expected = 255 * (expected[:, 0].permute(1, 2, 0).numpy() * pixels.std + pixels.mean)
    assert np.abs(read(path, geometry=pixels.geometry)[1][0] - expected).max() < 1.01
    released = pixels.geometry._replace(interpolation="bilinear")
    assert np.abs(read(path, geometry=released)[1][0] - expected).max() > 5

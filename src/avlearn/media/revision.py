"""Telling the clips whose stored results from version 0.2.0 are still right from those that are now read otherwise."""

from avlearn.media.colour import Colours
from avlearn.media.container import LATER_CONTAINERS
from avlearn.media.decode import audible_track, blaming_the_file, sound_picker
from avlearn.media.grid import SNIPPETS, Source, Unreadable, Unsupported
from avlearn.media.open_clip import read_clip
from avlearn.media.orientation import Orientation
from avlearn.media.packets import USUAL_REACH
from avlearn.media.streams import first_frame, pictures
from avlearn.media.video import FAR_SECONDS, INTERLEAVE_SECONDS
from avlearn.media.video_file import VideoFile


@blaming_the_file()
def revision(source: Source) -> int:
    """0 if version 0.2.0 read this clip as `decode` does, and otherwise 1. Decodes the sound, but only one frame."""
    try:
        return _revision(source)
    except Unsupported:  # so that what was stored of it is not kept
        return 1


def _revision(source: Source) -> int:
    with read_clip(source) as (video, scanned, seconds, packets):
        if not isinstance(video, VideoFile):
            return 1
        sound, frame = sound_picker(video, source, seconds), None
        for packet in packets:
            if not packet.is_picture:
                sound.feed(packet)
            elif frame is None:
                frame = first_frame(video.picture, packet.data)
        sound.finish()
        if (frame := frame or first_frame(video.picture, None)) is None:
            raise Unreadable("none of its frames can be decoded")
        return int(
            video.container.format.name in LATER_CONTAINERS.split(",")
            or video.picture.index != pictures(video.container)[0].index
            or Orientation.of(frame).is_reflected
            or frame.interlaced_frame
            or Colours.of(frame) is not None
            or (scanned.reach > USUAL_REACH and (seconds > SNIPPETS or source.end is not None))  # frames were skipped
            or sound.would_cancel
            or _clock_breaks(video, source)
            or audible_track(source, video, sound) is not sound
        )


def _clock_breaks(video: VideoFile, source: Source) -> bool:
    if video.clock.mended_at is not None:
        return True
    # Late spans were found by their timestamps, which a recording after them may have too.
    lead = FAR_SECONDS if video.is_broadcast else INTERLEAVE_SECONDS
    return source.start > lead and video.repeats_or_skips_times()

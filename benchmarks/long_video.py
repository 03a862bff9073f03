"""Make ten minutes of 720p H.264 from some short videos, to time an ingest.

    python benchmarks/long_video.py OUT.mp4 VIDEO...

About 35 seconds are encoded once, a little too tall. Each repeat is cropped at another height
without being encoded again, so that no two frames have the same pixels.
"""

import argparse
import io
from itertools import cycle, islice

import av
import cv2
from av.bitstream import BitStreamFilterContext

RATE, FRAMES, REPEATS = 30, 1060, 17
SPARE_ROWS = 2 * (REPEATS - 1)


def frames(paths):
    for path in cycle(paths):
        with av.open(path) as video:
            for frame in video.decode(video=0):
                pixels = frame.to_ndarray(format="rgb24")
                if frame.height > frame.width:
                    pixels = cv2.rotate(pixels, cv2.ROTATE_90_CLOCKWISE)
                yield av.VideoFrame.from_ndarray(cv2.resize(pixels, (1280, 720 + SPARE_ROWS)))


def encoded(paths):
    options = {"preset": "veryfast", "b": "2500k", "threads": "1"}
    options["x264-params"] = f"repeat-headers=1:keyint=120:crop-rect=0,0,0,{SPARE_ROWS}"
    with av.open(file := io.BytesIO(), "w", format="mp4") as video:
        stream = video.add_stream("libx264", RATE, options=options)
        stream.codec_context.width, stream.codec_context.height = 1280, 720 + SPARE_ROWS
        for frame in islice(frames(paths), FRAMES):
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
    return file.getvalue()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out")
    parser.add_argument("videos", nargs="+")
    given = parser.parse_args()
    piece, stream = encoded(given.videos), None
    with av.open(given.out, "w") as whole:
        for repeat in range(REPEATS):
            with av.open(io.BytesIO(piece)) as video:
                source = video.streams.video[0]
                stream = stream or whole.add_stream_from_template(source)
                rows = f"crop_top={2 * repeat}:crop_bottom={SPARE_ROWS - 2 * repeat}"
                crop = BitStreamFilterContext(f"h264_metadata={rows}", source)
                start = int(repeat * FRAMES / RATE / source.time_base)
                for packet in (each for each in video.demux(source) if each.size):
                    for cropped in crop.filter(packet):
                        cropped.pts, cropped.dts = cropped.pts + start, cropped.dts + start
                        cropped.stream = stream
                        whole.mux(cropped)


if __name__ == "__main__":
    main()

ffmpeg -v warning -f lavfi -i testsrc=duration=2:size=320x240:rate=25 -f lavfi -i sine=duration=2 -pix_fmt yuv420p -c:v libx264 first.mp4
# x265 asks the kernel about NUMA nodes.
ffmpeg -v warning -i first.mp4 -vf scale=160:120 -c:v libx265 -preset ultrafast -c:a libopus second.mkv
ffprobe -v warning -count_frames -select_streams v -show_entries stream=codec_name,width,nb_read_frames -of csv=p=0 second.mkv

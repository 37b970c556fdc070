magick -size 800x600 xc:red -fill blue -draw 'rectangle 400,0 800,600' first.png
magick first.png -blur 0x2 -resize 25% -flop -define webp:lossless=true second.webp
magick second.webp -format '%m %wx%h, left %[hex:p{10,10}]' info:

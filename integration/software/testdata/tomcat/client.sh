await curl -sf 127.0.0.1:8080/shop/count.jsp
curl -sSf --cookie '' '127.0.0.1:8080/shop/count.jsp?[1-100]' | tail -n 1

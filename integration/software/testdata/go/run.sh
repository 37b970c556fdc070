export GOPROXY=off GOTOOLCHAIN=local
# Go ignores a module at the top of the temporary folder.
mkdir work
cd work
cp /case/main.go .
go mod init work
go build
./work

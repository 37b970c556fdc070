CFLAGS := -O2 -flto -fPIC -pthread

sum: main.o libadd.so
	$(CC) $(CFLAGS) -o $@ $< -L. -ladd -Wl,-rpath,$(CURDIR)

libadd.so: add.o
	$(CC) $(CFLAGS) -shared -o $@ $<

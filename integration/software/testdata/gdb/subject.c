#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

int secret;

int twice(int n)
{
	return 2 * n;
}

int main(int argc, char **argv)
{
	secret = twice(21) / 6;
	if (argc > 1) {
		/* Where the kernel has Yama, only an ancestor may attach unasked. */
		prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
		creat("waiting", 0600);
		pause();
	}
}

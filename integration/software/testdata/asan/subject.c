#include <stdlib.h>
#include <string.h>

char *block;

int main(int argc, char **argv)
{
	block = malloc(24);
	if (strcmp(argv[1], "overflow") == 0)
		block[22 + argc] = 1;
	if (strcmp(argv[1], "leak") != 0)
		free(block);
	block = NULL;
}

#include <pthread.h>
#include <stdio.h>

void *add(void *sum);

int main(void)
{
	int sum = 0;
	pthread_t thread;

	if (pthread_create(&thread, NULL, add, &sum) || pthread_join(thread, NULL))
		return 1;
	printf("sum %d\n", sum);
}

void *add(void *sum)
{
	for (int i = 1; i <= 100; i++)
		*(int *)sum += i;
	return sum;
}

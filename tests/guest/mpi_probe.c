/* Sums the ranks through MPI, then becomes the probe, which shows where MPI left the process. */
#include <mpi/mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int rank = 0;
	int sum = 0;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	MPI_Finalize();

	printf("the ranks sum to %d\n", sum);
	(void)fflush(stdout);
	execvp("probe", argv);
	perror("probe");
	return EXIT_FAILURE;
}

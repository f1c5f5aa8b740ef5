/* With LIBRARY, a fake MPI that rankstack does not know, whose handles are small numbers. Without, a program for it. */
#include <stdio.h>

/* NOLINTBEGIN(readability-identifier-naming) */
int MPI_Init(int* argc, char*** argv);
int MPI_Sendrecv(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k, long l);
int MPI_Wait(long request, long status);
int MPI_Finalize(void);

#ifdef LIBRARY
int MPI_Init(int* argc, char*** argv) { return argc != NULL || argv != NULL; }
int MPI_Sendrecv(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k, long l) {
  return printf("%ld %ld %ld %ld %ld %ld %ld %ld %ld %ld %ld %ld\n", a, b, c, d, e, f, g, h, i, j, k, l);
}
int MPI_Wait(long request, long status) { return (int)(request + status); }
int MPI_Finalize(void) { return 0; }
/* NOLINTEND(readability-identifier-naming) */
#else
int main(void) {
  MPI_Init(NULL, NULL);
  const int length = MPI_Sendrecv(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 1L << 40);
  printf("%d %d\n", length, MPI_Wait(8, 16));
  return MPI_Finalize();
}
#endif

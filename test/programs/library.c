/* A library with a fault. Built with REBUILT, it has other lines at the same addresses. */
#ifdef REBUILT
#line 500
#endif
int library_fault(const int* cell) { return *cell + 1; /* @fault */ }

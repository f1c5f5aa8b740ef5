/* Linked with --gc-sections, the big function's line rows stay behind at address 0, over the code of main. */
static int* volatile nowhere;
volatile int sink;

#define TIMES_8(code) code code code code code code code code

void unused(void) { TIMES_8(TIMES_8(TIMES_8(TIMES_8(sink = 1; if (sink) sink = 2;)))) }

int main(void) {
  *nowhere = 1; /* @fault */
  return 0;
}

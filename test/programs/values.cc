// A chain of calls with arguments and locals of each kind, which ends in a crash. `values damaged` passes objects that
// are corrupt, cyclic or huge, and `values tail` reaches a function through a call to itself that leaves no frame.
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#define APART [[gnu::noinline]]

int* volatile nowhere;
volatile long sink;
volatile int one = 1;

enum class Phase : uint8_t { setup, solve = 200 };
enum Sign { negative = -1, positive = 1 };

struct Range {
  int first;
  long last;
};

struct Node {
  Node* next;
  int weight;
};

APART void consume(double value) { sink = static_cast<long>(value); }

inline __attribute__((always_inline)) void store(int* cell, int amount) {
  *cell = amount;  // @store
}

APART void innermost(int count, double step, float ratio, const char* label, Range range) {
  const int doubled = count * 2;
  store(nowhere, doubled);
  const int later = doubled + static_cast<int>(sink);
  sink = later + static_cast<long>(step * ratio) + label[0] + range.first + range.last;
}

APART void with_objects(const std::string& name, const std::vector<double>& cells, int& counter,
                        std::string_view view) {
  char buffer[16] = "in \"a\"\nbuffer";
  const std::string copy = name + " and more than fits inside";
  asm volatile("" : : "r"(buffer), "r"(&copy) : "memory");
  innermost(counter + 1, 0.1 * one, 2.5F * static_cast<float>(one), name.c_str(), {-3 * one, 1L << (39 + one)});
  sink = static_cast<long>(cells.size() + view.size() + copy.size()) + counter;
}

// Its arguments are dead by the time of the call, so only the caller still knows them.
APART void forgetful(int kept_by_caller, long constant, double real) {
  consume(static_cast<double>(kept_by_caller + constant) + real);
  int counter = 20 * one;
  with_objects("secret-token", std::vector<double>(7), counter, std::string_view("secret-view", 10 + one));
  sink = 1;
}

APART void with_scalars(signed char tiny, unsigned short small, bool flag, Phase phase, Sign sign, uint64_t huge,
                        int on_stack, long double extended, const void* pointer, __int128 wide) {
  for (int round = 0; round < 5 * one; ++round) {
    if (round == 3) forgetful(on_stack, 99, 1.5);
    if (round == 4) forgetful(round, sink, 0.5);
  }
  sink = tiny + small + flag + static_cast<int>(phase) + sign + static_cast<long>(huge + extended + wide) + on_stack +
         (pointer != nullptr);
}

APART void with_damage(const std::string& broken, const std::vector<int>& reversed, Node& ring, const std::string& huge,
                       const char* wild, const char* variable, int sound) {
  *nowhere = 1;
  sink = static_cast<long>(broken.size() + reversed.size() + huge.size()) + ring.weight + *wild + *variable + sound;
}

APART void bounce(int turns);

APART void by_tail_calls(int turns) {
  if (turns > 0) return bounce(turns - 1);
  consume(turns);
  *nowhere = 1;
}

APART void bounce(int turns) { by_tail_calls(turns * one); }

int main(int argc, char** argv) {
  const std::string_view how = argc > 1 ? argv[1] : "";
  if (how == "damaged") {
    uintptr_t garbage[4] = {0x1000, UINTPTR_MAX / 2, 8, 0};
    uintptr_t backwards[3] = {reinterpret_cast<uintptr_t>(&garbage[2]), reinterpret_cast<uintptr_t>(garbage), 0};
    Node ring{&ring, 5};
    asm volatile("" : : "r"(garbage), "r"(backwards) : "memory");
    with_damage(*reinterpret_cast<std::string*>(garbage), *reinterpret_cast<std::vector<int>*>(backwards), ring,
                std::string(100'000'000, 'x'), reinterpret_cast<char*>(0x10L * one), std::getenv("API_KEY"), 41 + one);
  }
  if (how == "tail") by_tail_calls(2);
  if (how == "other tail") by_tail_calls(argc);
  with_scalars(static_cast<signed char>(-5 * one), static_cast<unsigned short>(65535 * one), one == 1,
               static_cast<Phase>(200 * one), static_cast<Sign>(-one), UINT64_MAX * one, -70000 * one, 0.25L * one,
               argv + one, -(static_cast<__int128>(one) << 100));
  return 0;
}

// Two units of one program, by whether DEFINING is set. Only that one describes the class.
namespace mesh {

struct Grid {
  Grid();
  virtual ~Grid();

  long id;
  int cells;
};

}  // namespace mesh

#ifdef DEFINING

// Another of the same name.
struct Grid {
  long first, second, third;
} other_grid;

mesh::Grid::Grid() : id(1), cells(2) {}
mesh::Grid::~Grid() = default;

#else

mesh::Grid* volatile missing;

int main() { return missing->cells; }

#endif

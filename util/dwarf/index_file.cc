#include "util/dwarf/index_file.h"

#include <libdeflate.h>

#include <cstring>
#include <stdexcept>

#include "config.h"

// The file is a label, the header and the tables, padded to whole blocks, and then the checksum of each block.
// Entries refer to each other by number, from 1; 0 is none.
namespace rankstack::dwarf {
namespace {

constexpr uint64_t block_size = 4096;
using Checksum = uint32_t;
using Text = IndexFile::Text;

struct StoredFrame {
  uint32_t function;
  uint32_t file;
  uint32_t line;
  uint32_t column;
  uint32_t caller;
};

struct StoredFunction {
  Text linkage_name;
  Text name;
  Text scopes;
};

struct StoredFile {
  Text name;
  Text folder;
};

std::string label_for(const std::string& identity) {
  return "rankstack index 1, " PACKAGE_VERSION "\n" + identity + "\n";
}

// It starts from the block's place and the file's size, so that a block from elsewhere does not pass.
Checksum checksum_of(std::string_view contents, uint64_t block) {
  return libdeflate_crc32(static_cast<uint32_t>(block + contents.size()), &contents[block * block_size], block_size);
}

[[noreturn]] void refuse_index() { throw std::runtime_error("the index is damaged or foreign"); }

class Encoder {
 public:
  void add(const Row& row) {
    addresses_.push_back(row.address);
    row_frames_.push_back(row.frame.is_known() ? store(row.frame) : 0);
  }

  std::string finish(const std::string& identity) const {
    if (strings_.size() > UINT32_MAX || frames_.size() > UINT32_MAX) return {};
    std::string file = label_for(identity);
    const size_t header_offset = file.size();
    file.reserve(strings_.size() + 12 * addresses_.size() + 24 * (frames_.size() + functions_.size() + files_.size()) +
                 (1 << 20));
    file.append(sizeof(IndexFile::Header), '\0');
    const auto append = [&](const auto& table) {
      const auto bytes = std::as_bytes(std::span(table));
      return file.append(reinterpret_cast<const char*>(bytes.data()), bytes.size()).size() - bytes.size();
    };
    const IndexFile::Header header{append(addresses_), append(row_frames_), append(frames_),  append(functions_),
                                   append(files_),     append(strings_),    addresses_.size()};
    std::memcpy(&file[header_offset], &header, sizeof header);

    append_checksums(file);
    return file;
  }

 private:
  Text store(std::string_view text) {
    const auto [known, is_new] =
        texts_.try_emplace(text, Text{static_cast<uint32_t>(strings_.size()), static_cast<uint32_t>(text.size())});
    if (is_new) strings_ += text;
    return known->second;
  }

  uint32_t store(const Function& function) {
    functions_.push_back({store(function.linkage_name), store(function.name), store(function.scopes)});
    return static_cast<uint32_t>(functions_.size());
  }

  uint32_t store(const SourceFile& file) {
    files_.push_back({store(file.name), store(file.folder)});
    return static_cast<uint32_t>(files_.size());
  }

  uint32_t store(const Frame& frame) {
    const StoredFrame stored{number_of(frame.function), number_of(frame.file), frame.line, frame.column,
                             number_of(frame.caller)};
    frames_.push_back(stored);
    return static_cast<uint32_t>(frames_.size());
  }

  template <class T>
  uint32_t number_of(const T* shared) {
    if (shared == nullptr) return 0;
    uint32_t& number = numbers_[shared];
    if (number == 0) number = store(*shared);
    return number;
  }

  std::vector<uint64_t> addresses_;
  std::vector<uint32_t> row_frames_;
  std::vector<StoredFrame> frames_;
  std::vector<StoredFunction> functions_;
  std::vector<StoredFile> files_;
  std::string strings_;
  std::unordered_map<const void*, uint32_t> numbers_;
  std::unordered_map<std::string_view, Text> texts_;
};

}  // namespace

void append_checksums(std::string& file) {
  std::vector<Checksum> checksums(file.size() / block_size + 1);
  file.resize(checksums.size() * block_size);
  for (size_t block = 0; block < checksums.size(); ++block) checksums[block] = checksum_of(file, block);
  file.append(reinterpret_cast<const char*>(checksums.data()), checksums.size() * sizeof(Checksum));
}

std::string encode_index(std::span<const Row> rows, const std::string& identity) {
  Encoder encoder;
  for (const Row& row : rows) encoder.add(row);
  return encoder.finish(identity);
}

IndexFile::IndexFile(safe::ScopedPages image, const std::string& identity) : image_(std::move(image)) {
  const uint64_t blocks = image_.bytes().size() / (block_size + sizeof(Checksum));
  if (blocks * (block_size + sizeof(Checksum)) != image_.bytes().size()) refuse_index();
  checked_size_ = blocks * block_size;
  is_block_checked_.resize(blocks);

  const std::string label = label_for(identity);
  if (checked(0, label.size()) != label) refuse_index();
  header_ = entry<Header>(label.size(), 0);
  if (header_.row_count > checked_size_) refuse_index();
}

std::string_view IndexFile::checked(uint64_t offset, uint64_t size) {
  if (offset > checked_size_ || size > checked_size_ - offset) refuse_index();
  const std::string_view contents(image_.characters().data(), checked_size_);
  for (uint64_t block = offset / block_size; block * block_size < offset + size; ++block) {
    if (is_block_checked_[block]) continue;
    Checksum stored = 0;
    std::memcpy(&stored, &image_.bytes()[checked_size_ + block * sizeof stored], sizeof stored);
    if (stored != checksum_of(contents, block)) refuse_index();
    is_block_checked_[block] = true;
  }
  return contents.substr(offset, size);
}

template <class T>
T IndexFile::entry(uint64_t table, uint64_t index) {
  T value;
  checked(table + index * sizeof value, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

std::string_view IndexFile::text(Text place) { return checked(header_.strings + place.offset, place.size); }

const Function* IndexFile::function(uint32_t number) {
  if (number == 0) return nullptr;
  if (const auto known = functions_.find(number); known != functions_.end()) return &known->second;
  const auto stored = entry<StoredFunction>(header_.functions, number - 1);
  return &(functions_[number] = {text(stored.linkage_name), text(stored.name), std::string(text(stored.scopes))});
}

const SourceFile* IndexFile::file(uint32_t number) {
  if (number == 0) return nullptr;
  if (const auto known = files_.find(number); known != files_.end()) return &known->second;
  const auto stored = entry<StoredFile>(header_.files, number - 1);
  return &(files_[number] = {std::string(text(stored.name)), text(stored.folder)});
}

Frame IndexFile::frame(uint32_t number, int nesting) {
  if (number == 0) return {};
  if (nesting > deepest_nesting) refuse_index();
  const auto stored = entry<StoredFrame>(header_.frames, number - 1);
  const Frame* caller = nullptr;
  if (stored.caller != 0) {
    auto known = callers_.find(stored.caller);
    if (known == callers_.end()) known = callers_.emplace(stored.caller, frame(stored.caller, nesting + 1)).first;
    caller = &known->second;
  }
  return {function(stored.function), file(stored.file), stored.line, stored.column, caller};
}

std::vector<Frame> IndexFile::look_up(std::span<const uint64_t> addresses) {
  std::vector<Frame> frames;
  frames.reserve(addresses.size());
  for (const uint64_t address : addresses) {
    uint64_t rows_before = 0;
    for (uint64_t end = header_.row_count; rows_before < end;) {
      const uint64_t middle = (rows_before + end) / 2;
      if (entry<uint64_t>(header_.addresses, middle) <= address) {
        rows_before = middle + 1;
      } else {
        end = middle;
      }
    }
    frames.push_back(rows_before == 0 ? Frame() : frame(entry<uint32_t>(header_.row_frames, rows_before - 1), 0));
  }
  return frames;
}

}  // namespace rankstack::dwarf

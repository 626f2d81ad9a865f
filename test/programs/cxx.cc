// Containers, exceptions, threads and over-aligned types, with 400 MiB that are never deleted.
#include <cstdint>
#include <cstdio>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace {

struct alignas(256) Aligned {
  std::string text = std::string(100, 'a');
};

thread_local std::vector<std::string> history;

size_t work() {
  std::map<int, std::shared_ptr<std::string>> cache;
  std::unique_ptr<Aligned[]> aligned(new Aligned[10]);
  size_t sum = reinterpret_cast<uintptr_t>(aligned.get()) % alignof(Aligned);
  for (int i = 0; i < 20000; i++) {
    try {
      sum += (new std::string(10000, 'x'))->size();
      cache[i % 500] = std::make_shared<std::string>(
          std::to_string(i) + aligned[static_cast<std::size_t>(i % 10)].text);
      if (i % 100 == 0) throw std::runtime_error(*cache[0]);
    } catch (const std::runtime_error &error) {
      history.emplace_back(error.what());
    }
  }
  for (const auto &entry : cache) sum += std::stoul(*entry.second);
  for (const auto &text : history) sum += std::stoul(text);
  return sum;
}

} // namespace

int main() {
  size_t theirs = 0;
  std::thread thread([&] { theirs = work(); });
  size_t ours = work();
  thread.join();
  try {
    volatile size_t impossible = PTRDIFF_MAX;
    std::printf("%p\n", ::operator new(impossible));
  } catch (const std::bad_alloc &) {
    std::printf("%zu %zu bad_alloc\n", ours, theirs);
  }
}

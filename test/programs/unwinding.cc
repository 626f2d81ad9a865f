// Exceptions and cancellation, in threads whose only pointers are in frames that are being unwound.
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <future>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>

namespace {

std::atomic<int> intact;

// Allocates as it is destroyed, so that collections fall in the middle of unwinding.
struct Witness {
  std::unique_ptr<std::string> text = std::make_unique<std::string>(500, 'w');
  ~Witness() { intact += *text == std::string(500, 'w'); }
};

void descend(int depth, void (*at_bottom)()) {
  Witness witness;
  std::map<int, std::string> names{{depth, std::string(100, 'n')}};
  depth ? descend(depth - 1, at_bottom) : at_bottom();
}

void throw_nested() {
  try {
    throw std::runtime_error(std::string(300, 'e'));
  } catch (...) {
    std::throw_with_nested(std::logic_error("outer"));
  }
}

void *be_cancelled(void *) {
  descend(10, [] {
    for (;;) pause();
  });
  return nullptr;
}

void *leave_early(void *) {
  descend(10, [] { pthread_exit(nullptr); });
  return nullptr;
}

size_t inner_message_length(std::future<void> &failure) {
  try {
    try {
      failure.get();
    } catch (const std::logic_error &outer) {
      std::rethrow_if_nested(outer);
    }
  } catch (const std::runtime_error &inner) {
    return std::string(inner.what()).size();
  }
  return 0;
}

} // namespace

int main() {
  size_t length = 0;
  for (int round = 0; round < 50; round++) {
    pthread_t cancelled, leaving;
    if (pthread_create(&cancelled, nullptr, be_cancelled, nullptr) != 0 ||
        pthread_create(&leaving, nullptr, leave_early, nullptr) != 0)
      return 1;
    auto failure = std::async(std::launch::async, descend, 10, throw_nested);
    length += inner_message_length(failure);
    pthread_cancel(cancelled);
    pthread_join(cancelled, nullptr);
    pthread_join(leaving, nullptr);
  }
  std::printf("%d %zu\n", intact.load(), length);
}

#include "mca/probe/verbs/queue_pairs.h"

#include <infiniband/verbs.h>
#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>
#include <sys/socket.h>

#include <cstring>
#include <map>

#include "util/safe/io.h"
#include "util/safe/strings.h"

namespace rankstack::mca::probe_verbs {
namespace {

// As much of T as the bytes hold.
template <class T>
T read_as(std::string_view bytes) {
  T value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

class Attributes {
 public:
  explicit Attributes(std::string_view bytes) {
    for (nlattr head{}; (head = read_as<nlattr>(bytes)).nla_len >= sizeof head;) {
      all_.emplace(head.nla_type & NLA_TYPE_MASK, safe::skip(safe::first(bytes, head.nla_len), sizeof head));
      bytes = safe::skip(bytes, NLA_ALIGN(head.nla_len));
    }
  }

  std::string_view bytes(int type) const {
    const auto found = all_.find(type);
    return found != all_.end() ? found->second : std::string_view();
  }
  // 0 if it is absent.
  uint32_t number(int type) const { return read_as<uint32_t>(bytes(type)); }
  const std::multimap<int, std::string_view>& all() const { return all_; }

 private:
  std::multimap<int, std::string_view> all_;
};

// Visits each message of the kernel's answer, which is about one device unless `device` is negative.
void dump(int command, int64_t device, safe::FunctionRef<void(const Attributes&)> visit) {
  const safe::ScopedFd line(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_RDMA));
  struct {
    nlmsghdr head;
    nlattr attribute{sizeof(nlattr) + sizeof(uint32_t), RDMA_NLDEV_ATTR_DEV_INDEX};
    uint32_t index;
  } request{.index = static_cast<uint32_t>(device)};
  request.head = {.nlmsg_len = static_cast<uint32_t>(device < 0 ? sizeof request.head : sizeof request),
                  .nlmsg_type = static_cast<uint16_t>(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command)),
                  .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP};
  if (!line || send(line.get(), &request, request.head.nlmsg_len, 0) < 0) return;

  std::vector<char> buffer(32 << 10);
  for (ssize_t size = 0; (size = recv(line.get(), buffer.data(), buffer.size(), 0)) > 0;) {
    for (std::string_view rest(buffer.data(), size); !rest.empty();) {
      const auto head = read_as<nlmsghdr>(rest);
      if (head.nlmsg_type < NLMSG_MIN_TYPE || head.nlmsg_len < sizeof head) return;
      visit(Attributes(safe::skip(safe::first(rest, head.nlmsg_len), sizeof head)));
      rest = safe::skip(rest, NLMSG_ALIGN(head.nlmsg_len));
    }
  }
}

}  // namespace

std::vector<QueuePair> list_queue_pairs() {
  std::vector<QueuePair> pairs;
  const auto add_pairs = [&](const Attributes& message) {
    std::string_view name = message.bytes(RDMA_NLDEV_ATTR_DEV_NAME);
    const std::string device(safe::first(name, name.find('\0')));
    const Attributes table(message.bytes(RDMA_NLDEV_ATTR_RES_QP));
    for (const auto& [type, entry] : table.all()) {
      const Attributes pair(entry);
      const uint32_t state = pair.number(RDMA_NLDEV_ATTR_RES_STATE);
      if (const auto thread = static_cast<int>(pair.number(RDMA_NLDEV_ATTR_RES_PID))) {
        pairs.push_back({device, static_cast<int>(pair.number(RDMA_NLDEV_ATTR_PORT_INDEX)),
                         pair.number(RDMA_NLDEV_ATTR_RES_LQPN), thread, state == IBV_QPS_ERR || state == IBV_QPS_SQE});
      }
    }
  };
  dump(RDMA_NLDEV_CMD_GET, -1, [&](const Attributes& device) {
    dump(RDMA_NLDEV_CMD_RES_QP_GET, device.number(RDMA_NLDEV_ATTR_DEV_INDEX), add_pairs);
  });
  return pairs;
}

}  // namespace rankstack::mca::probe_verbs

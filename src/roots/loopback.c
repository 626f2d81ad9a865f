#include "roots/loopback.h"

#include <linux/sockios.h>
#include <netinet/in.h>

#include "os/syscall.h"

union address {
  struct sockaddr_in version_4;
  struct sockaddr_in6 version_6;
};

enum { PORT_WORDS = (UINT16_MAX + 1) / 64 };

/* Sets of ports: those of the program's own ends, and those that unsent bytes are meant for. */
static uint64_t own_ports[PORT_WORDS];
static uint64_t awaiting_ports[PORT_WORDS];
static bool has_any;

/* The port is at the same place in both versions. */
static void add_port(uint64_t *ports, const union address *address) {
  in_port_t port = address->version_4.sin_port;
  ports[port / 64] |= (uint64_t)1 << port % 64;
}

static bool is_loopback(const union address *address) {
  const struct in6_addr *host = &address->version_6.sin6_addr;
  if (address->version_4.sin_family == AF_INET)
    return ntohl(address->version_4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  return IN6_IS_ADDR_LOOPBACK(host) ||
         (IN6_IS_ADDR_V4MAPPED(host) && host->s6_addr[12] == IN_LOOPBACKNET);
}

bool loopback_note(int descriptor) {
  union address own = {0};
  union address peer = {0};
  if (SYSCALL(getpeername, descriptor, &peer, &(socklen_t){sizeof peer}) != 0 ||
      !is_loopback(&peer))
    return false;
  SYSCALL(getsockname, descriptor, &own, &(socklen_t){sizeof own});
  add_port(own_ports, &own);
  int unsent = 0;
  SYSCALL(ioctl, descriptor, SIOCOUTQNSD, &unsent);
  if (unsent > 0) add_port(awaiting_ports, &peer);
  has_any = true;
  return true;
}

bool loopback_has_unsent_bytes(void) {
  uint64_t common = 0;
  for (size_t i = 0; has_any && i < PORT_WORDS; i++) {
    common |= own_ports[i] & awaiting_ports[i];
    own_ports[i] = awaiting_ports[i] = 0;
  }
  has_any = false;
  return common;
}

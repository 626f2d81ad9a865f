/* The distribution's servers drop no request while they are inspected. Each listens on a port of
 * the loopback address that the kernel has just called free. */
#include <arpa/inet.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "system/asking.h"

#define SYSTEM_PATH "PATH=/usr/sbin:/usr/bin:/bin"

enum { INSPECTIONS = 100, CLIENTS = 3, PAUSE_MS = 1, REQUESTS_PER_CONNECTION = 20 };

static struct sockaddr_in address = {.sin_family = AF_INET};
static const char *request_format; /* Both take the serial number. */
static const char *answer_format;  /* How the answer ends. */
static atomic_uint served;
static atomic_bool is_over;

static int free_port(void) {
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  int probe = socket(AF_INET, SOCK_STREAM, 0);
  cr_assert(bind(probe, (struct sockaddr *)&address, sizeof address) == 0);
  getsockname(probe, (struct sockaddr *)&address, &(socklen_t){sizeof address});
  close(probe);
  return ntohs(address.sin_port);
}

static int connect_to_server(void) {
  int connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 60},
             sizeof(struct timeval));
  if (connect(connection, (struct sockaddr *)&address, sizeof address) == 0) return connection;
  close(connection);
  return -1;
}

static bool exchange(int connection, unsigned serial) {
  char request[200], ending[200], answer[2000] = "";
  send(connection, request, (size_t)snprintf(request, sizeof request, request_format, serial),
       MSG_NOSIGNAL);
  snprintf(ending, sizeof ending, answer_format, serial);
  for (size_t length = 0; !strstr(answer, ending);) {
    ssize_t got = recv(connection, answer + length, sizeof answer - 1 - length, 0);
    if (got <= 0 && !(got < 0 && errno == EINTR)) return false;
    if (got > 0) length += (size_t)got;
  }
  return true;
}

/* Gives NULL unless a request was refused, lost or wrongly answered. It retries nothing. */
static void *run_client(void *failed) {
  while (!is_over) {
    int connection = connect_to_server();
    for (int i = 0; i < REQUESTS_PER_CONNECTION; i++) {
      if (!exchange(connection, served++)) return failed;
      poll(NULL, 0, PAUSE_MS);
    }
    close(connection);
  }
  return NULL;
}

static struct child start_server(const char *const *argv, const char *options) {
  if (RUN(ARGS("sh", "-c", "command -v $0", argv[0]), .env = ARGS(SYSTEM_PATH)).status != 0)
    cr_skip_test("%s is not installed", argv[0]);
  /* Started by root, they change their user. */
  cr_assert(chmod(temp_directory(), 0777) == 0);
  struct child server =
      START(argv, .env = ARGS(SYSTEM_PATH), .gleaner = options, .directory = temp_directory());
  int connection = -1;
  for (int tries = 0; tries < 6000 && (connection = connect_to_server()) < 0; tries++)
    poll(NULL, 0, 10);
  cr_assert(exchange(connection, 0), "%s", read_whole_file(server.err_path));
  close(connection);
  return server;
}

static void inspect_under_load(struct child server, pid_t worker) {
  if (strstr(ASK(worker, "status").err, "CAP_SYS_PTRACE")) {
    kill(-server.pid, SIGKILL);
    cr_skip_test("this root may not look at another user's process");
  }
  pthread_t clients[CLIENTS];
  for (size_t i = 0; i < CLIENTS; i++)
    cr_assert(pthread_create(&clients[i], NULL, run_client, &is_over) == 0);
  struct outcome outcome = {0};
  for (int i = 0; i < INSPECTIONS && (outcome.status == 0 || outcome.status == 23); i++) {
    /* Every inspection has requests on either side of it. */
    for (unsigned before = served, tries = 0; served == before && tries < 1000; tries++)
      poll(NULL, 0, PAUSE_MS);
    outcome = ASK(worker, "leaks");
    if (i % 10 == 0 && outcome.status != 125) outcome = ASK(server.pid, "status");
  }
  is_over = true;
  void *failed = NULL;
  for (size_t i = 0; i < CLIENTS; i++) pthread_join(clients[i], failed ? NULL : &failed);
  struct outcome last = ASK(worker, "leaks", "--format=json");
  kill(server.pid, SIGTERM);
  struct outcome ended = finish_command(server);
  cr_assert(outcome.status == 0 || outcome.status == 23, "%s", outcome.err);
  cr_assert_null(failed, "a request was dropped\n%.2000s", ended.err);
  cr_assert_geq(served, INSPECTIONS);
  write_whole_file(temp_path("last.json"), last.out);
  cr_assert_gt(json_file_number(temp_path("last.json"), "still_reachable_blocks"), 10);
  cr_log_info("%u requests", served);
}

static void check_nginx(const char *options) {
  request_format = "GET /%u HTTP/1.1\r\nHost: here\r\n\r\n";
  answer_format = "\r\n\r\nthis is /%u.";
  write_whole_file(temp_path("nginx.conf"),
                   formatted("daemon off; worker_processes 1; pid pid; events {}\n"
                             "http { access_log off; client_body_temp_path t; proxy_temp_path t;\n"
                             "  fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;\n"
                             "  server { listen 127.0.0.1:%d; return 200 \"this is $uri.\"; } }\n",
                             free_port()));
  struct child server = start_server(
      ARGS("nginx", "-e", "stderr", "-p", temp_directory(), "-c", "nginx.conf"), options);
  inspect_under_load(server, child_of(server.pid));
}

static void check_memcached(const char *options) {
  request_format = "set k%1$u 0 0 9\r\n%1$09u\r\nget k%1$u\r\n";
  answer_format = "\r\n%09u\r\nEND\r\n";
  struct child server = start_server(ARGS("memcached", "-u", "nobody", "-t", "4", "-l", "127.0.0.1",
                                          "-U", "0", "-p", formatted("%d", free_port())),
                                     options);
  inspect_under_load(server, server.pid);
}

Test(nginx, in_leak_mode) { check_nginx("mode=leaks"); }
Test(nginx, in_collect_mode) { check_nginx("stacks=yes:every=1M"); }
Test(memcached, in_leak_mode) { check_memcached("mode=leaks"); }
Test(memcached, in_collect_mode) { check_memcached("every=16K"); }

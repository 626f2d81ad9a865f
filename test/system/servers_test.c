/* The distribution's servers answer rightly under forced collections, and hide no pointers. Each
 * listens only on a socket in the test's own directory. */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "system/audited.h"

#define SYSTEM_PATH "PATH=/usr/sbin:/usr/bin:/bin"

enum { CLIENTS = 4, REQUESTS = 200, LONGEST_VALUE = 3000 };

/* What is sent on one connection, and what the answer must contain. */
struct exchange {
  char *request;
  char *answer;
};

static struct exchange (*make_exchange)(unsigned serial, const char *value);
static struct sockaddr_un address = {.sun_family = AF_UNIX};

static const char *socket_path(void) { return temp_path("socket"); }

/* Waits for a server that is still starting. */
static int connect_to_server(void) {
  for (int tries = 0; tries < 6000; tries++) {
    int connection = socket(AF_UNIX, SOCK_STREAM, 0);
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 60},
               sizeof(struct timeval));
    if (connect(connection, (struct sockaddr *)&address, sizeof address) == 0) return connection;
    close(connection);
    poll(NULL, 0, 10);
  }
  return -1;
}

/* Gives NULL, or an answer that was wrong. Each request has the server close the connection. */
static void *run_client(void *number) {
  for (unsigned serial = (unsigned)(uintptr_t)number; serial < CLIENTS * REQUESTS;
       serial += CLIENTS) {
    struct exchange exchange =
        make_exchange(serial, formatted("%0*u", (int)(serial * 97 % LONGEST_VALUE), serial));
    char answer[4 * LONGEST_VALUE] = "";
    int connection = connect_to_server();
    send(connection, exchange.request, strlen(exchange.request), MSG_NOSIGNAL);
    recv(connection, answer, sizeof answer - 1, MSG_WAITALL);
    close(connection);
    if (!strstr(answer, exchange.answer)) return strdup(answer);
  }
  return NULL;
}

static struct outcome serve(struct command command) {
  command.env = ARGS(SYSTEM_PATH);
  command.directory = temp_directory();
  struct child server = start_command(command);
  pthread_t clients[CLIENTS];
  for (uintptr_t i = 0; i < CLIENTS; i++)
    cr_assert(pthread_create(&clients[i], NULL, run_client, (void *)i) == 0);
  void *wrong = NULL;
  for (size_t i = 0; i < CLIENTS; i++) pthread_join(clients[i], wrong ? NULL : &wrong);
  kill(server.pid, SIGTERM);
  struct outcome outcome = finish_command(server);
  cr_assert(!wrong, "answered '%.500s'\n%.2000s", (char *)wrong, outcome.err);
  unlink(socket_path());
  return outcome;
}

static void check_server(const char *const *argv, const char *every) {
  if (RUN(ARGS("sh", "-c", "command -v $0", argv[0]), .env = ARGS(SYSTEM_PATH)).status != 0)
    cr_skip_test("%s is not installed", argv[0]);
  /* Started by root, they change their user. */
  cr_assert(chmod(temp_directory(), 0777) == 0);
  cr_assert_lt(strlen(socket_path()), sizeof address.sun_path);
  memcpy(address.sun_path, socket_path(), strlen(socket_path()));

  const char *options = formatted("reclaim=all:every=%s:stats=%s", every, temp_path("stats.%p"));
  struct outcome outcome = serve((struct command){.argv = argv, .gleaner = options});
  assert_status(outcome, 0);
  cr_assert(!strstr(outcome.err, "gleaner"), "%s", outcome.err);
  cr_assert_geq(collections_in_all_processes(), 50);

  assert_audit_is_clean(serve((struct command){.argv = under_audit(argv)}));
  cr_assert_geq(in_audit("allocated_blocks"), 100, "it does not use malloc");
}

static struct exchange nginx_exchange(unsigned serial, const char *value) {
  return (struct exchange){formatted("GET /%u HTTP/1.0\r\nX-Value: %s\r\n\r\n", serial, value),
                           formatted("\r\n\r\n%u is %s", serial, value)};
}

/* Each request goes through a second one, to itself. */
Test(servers, nginx_with_workers) {
  make_exchange = nginx_exchange;
  write_whole_file(
      temp_path("nginx.conf"),
      formatted("daemon off; worker_processes 2; pid pid; events {}\n"
                "http { access_log off; client_body_temp_path t; proxy_temp_path t;\n"
                "  fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;\n"
                "  server { listen unix:%1$s;\n"
                "    location / { proxy_pass http://unix:%1$s:/inner/; }\n"
                "    location ~ ^/inner/(\\d+)$ { return 200 \"$1 is $http_x_value\"; } } }\n",
                socket_path()));
  check_server(ARGS("nginx", "-e", "stderr", "-p", temp_directory(), "-c", "nginx.conf"), "64K");
  cr_assert_eq(in_audit("processes_checked"), 3);
}

static struct exchange memcached_exchange(unsigned serial, const char *value) {
  return (struct exchange){
      formatted("set k%1$u 0 0 %2$zu\r\n%3$s\r\nappend k%1$u 0 0 1\r\n!\r\nget k%1$u\r\n"
                "stats slabs\r\nquit\r\n",
                serial, strlen(value), value),
      formatted("\r\n%s!\r\nEND", value)};
}

Test(servers, memcached) {
  make_exchange = memcached_exchange;
  check_server(ARGS("memcached", "-u", "nobody", "-t", "4", "-s", socket_path()), "16K");
}

static struct exchange redis_exchange(unsigned serial, const char *value) {
  return (struct exchange){
      formatted("HSET h f%1$u %2$s\r\nZADD z %1$u m%1$u\r\nLPUSH l %2$s\r\nLTRIM l 0 50\r\n"
                "XADD s * f %1$u\r\n%3$s\r\n"
                "EVAL \"return redis.call('HGET', 'h', ARGV[1]) .. '!'\" 0 f%1$u\r\nQUIT\r\n",
                serial, value, serial % 100 ? "PING" : "UNLINK z s"),
      formatted("\r\n%s!\r\n", value)};
}

Test(servers, redis) {
  make_exchange = redis_exchange;
  check_server(ARGS("redis-server", "--port", "0", "--unixsocket", socket_path(), "--save", "",
                    "--io-threads", "2"),
               "512K");
}

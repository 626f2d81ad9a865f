/* Values that the program has given the kernel to keep: epoll data, eventfd counts, timer values,
 * and bytes waiting in its pipes, sockets and message queues. Queued signals come with the stopped
 * world. */
#ifndef GLEANER_ROOTS_KERNEL_H
#define GLEANER_ROOTS_KERNEL_H

void kernel_add_roots(void);

#endif

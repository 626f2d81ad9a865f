/* Bytes that wait to be read from a pipe or a local socket. They are copied, and not consumed. */
#ifndef GLEANER_ROOTS_IN_FLIGHT_H
#define GLEANER_ROOTS_IN_FLIGHT_H

void in_flight_add_pipe(int descriptor);
void in_flight_add_socket(int descriptor);

/* Call after the last descriptor. */
void in_flight_finish(void);

#endif

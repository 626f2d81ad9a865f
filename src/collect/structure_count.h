/* Counts the structures that unreachable blocks form (collect/confirmation.h), by the sites of
 * their roots. Runs between the two marking phases, and requires what marking does. */
#ifndef GLEANER_COLLECT_STRUCTURE_COUNT_H
#define GLEANER_COLLECT_STRUCTURE_COUNT_H

/* Sets the root counts and held bytes in the samples of the open sites whose number of unreachable
 * blocks has changed since the last census. The others keep their earlier figures. */
void structure_count_run(void);

/* Sets `released_count` in the samples of the suspected member sites: the blocks that no block of
 * any other unconfirmed site reaches. */
void structure_count_released_members(void);

#endif

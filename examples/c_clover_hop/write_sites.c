/* Write the code's own site order to sites.txt, for refqcd's default lattice: each site's index, with x fastest. */
#include <stdio.h>

#include "clover_hop.h"

int main(void) {
    const int extents[4] = {6, 4, 10, 8};
    int site[4];
    FILE *file = fopen("sites.txt", "w");
    if (!file) {
        perror("sites.txt");
        return 2;
    }
    for (site[3] = 0; site[3] < extents[3]; site[3]++)
        for (site[2] = 0; site[2] < extents[2]; site[2]++)
            for (site[1] = 0; site[1] < extents[1]; site[1]++)
                for (site[0] = 0; site[0] < extents[0]; site[0]++) fprintf(file, "%d\n", site_index(extents, site));
    return fclose(file) ? 2 : 0;
}

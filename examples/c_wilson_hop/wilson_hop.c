/* A plain Wilson hop that fills in a folder from `refqcd export wilson_hop`. docs/tutorial.md walks through it.
 *
 *     cc -I cases wilson_hop.c -o wilson_hop -lm && ./wilson_hop cases && refqcd check cases
 *
 * Two faults can be planted: -DFAULT_TRANSPOSED_LINKS and -DFAULT_LOST_HALO.
 */
#include <complex.h>
#include <stdlib.h>

#include "refqcd.h"

typedef double complex number;
typedef number matrix[3][3];
typedef number spinor[4][3];

/* DeGrand-Rossi. Row i of gamma_mu has one entry, GAMMA[mu][i], in the column COLUMN[mu][i]. */
static const int COLUMN[4][4] = {{3, 2, 1, 0}, {3, 2, 1, 0}, {2, 3, 0, 1}, {2, 3, 0, 1}};
static const number GAMMA[4][4] = {{I, I, -I, -I}, {-1, 1, 1, -1}, {I, -I, -I, I}, {1, 1, 1, 1}};

static number parameter(const refqcd_case *c, const char *name, int index) {
    return refqcd_real(c, name, index) + I * refqcd_imag(c, name, index);
}

static number element(matrix u, int row, int column) {
#ifdef FAULT_TRANSPOSED_LINKS
    return u[column][row];
#else
    return u[row][column];
#endif
}

/* out += factor (1 + sign gamma_mu) U psi, with the adjoint of U for a backward hop. */
static void add_hop(spinor out, number factor, int sign, int mu, matrix u, int backward, spinor psi) {
    for (int spin = 0; spin < 4; spin++)
        for (int a = 0; a < 3; a++)
            for (int b = 0; b < 3; b++) {
                number link = backward ? conj(element(u, b, a)) : element(u, a, b);
                out[spin][a] += factor * link * (psi[spin][b] + sign * GAMMA[mu][spin] * psi[COLUMN[mu][spin]][b]);
            }
}

/* out += a D psi on the sites of the case's parity, and out = 0 on the others. */
static void hop(const refqcd_case *c, int volume, spinor *out, matrix *links, spinor *psi) {
    const int *L = c->extents, stride[4] = {1, L[0], L[0] * L[1], L[0] * L[1] * L[2]};
    const int parity = refqcd_int(c, "parity", 0), sign = refqcd_int(c, "dagger", 0) ? 1 : -1;
    const number a = parameter(c, "a", 0);
    number phase[4];
    for (int mu = 0; mu < 4; mu++) phase[mu] = parameter(c, "boundary", mu);

    for (int site = 0; site < volume; site++) {
        int x[4];
        for (int mu = 0; mu < 4; mu++) x[mu] = site / stride[mu] % L[mu];
        if (parity >= 0 && (x[0] + x[1] + x[2] + x[3]) % 2 != parity) {
            memset(out[site], 0, sizeof(spinor));
            continue;
        }
        for (int mu = 0; mu < 4; mu++) {
            const int first = x[mu] == 0, last = x[mu] == L[mu] - 1;
            const int ahead = site + (last ? 1 - L[mu] : 1) * stride[mu];
            const int behind = site - (first ? 1 - L[mu] : 1) * stride[mu];
            add_hop(out[site], last ? a * phase[mu] : a, sign, mu, links[mu * volume + site], 0, psi[ahead]);
#ifdef FAULT_LOST_HALO
            if (mu == 2 && first) continue;
#endif
            add_hop(out[site], first ? a * conj(phase[mu]) : a, -sign, mu, links[mu * volume + behind], 1, psi[behind]);
        }
    }
}

int main(int argc, char **argv) {
    refqcd_case c;
    if (argc != 2) {
        fprintf(stderr, "usage: %s FOLDER\n", argv[0]);
        return 2;
    }
    for (int n = 0; refqcd_open_number(&c, argv[1], n); n++) {
        if (!refqcd_is(&c, "kernel", "wilson_hop")) continue;
        const int volume = c.extents[0] * c.extents[1] * c.extents[2] * c.extents[3];
        matrix *links = calloc(4 * volume, sizeof(matrix));
        spinor *psi = calloc(volume, sizeof(spinor)), *out = calloc(volume, sizeof(spinor));
        if (!links || !psi || !out) {
            perror("calloc");
            return 2;
        }

        refqcd_read(&c, "links", links, 4 * volume * sizeof(matrix));
        refqcd_read(&c, "psi", psi, volume * sizeof(spinor));
        if (refqcd_int(&c, "xpay", 0)) refqcd_read(&c, "x", out, volume * sizeof(spinor));
        hop(&c, volume, out, links, psi);
        refqcd_write(&c, "out", out, volume * sizeof(spinor));

        free(links);
        free(psi);
        free(out);
    }
    return 0;
}

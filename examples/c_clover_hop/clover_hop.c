/* -DFAULT_THIRD_ROW plants a fault: the rebuilt row of a link lacks the boundary's sign. */
#include "clover_hop.h"

#include <complex.h>
#include <stddef.h>

typedef float complex number;

/* Row i of gamma_mu has one entry, GAMMA[mu][i], in the column COLUMN[mu][i]. */
static const int COLUMN[4][4] = {{3, 2, 1, 0}, {3, 2, 1, 0}, {2, 3, 0, 1}, {2, 3, 0, 1}};
static const number GAMMA[4][4] = {{I, I, -I, -I}, {-1, 1, 1, -1}, {I, -I, -I, I}, {1, 1, 1, 1}};

static int volume_of(const int L[4]) { return L[0] * L[1] * L[2] * L[3]; }

static int parity_of(const int site[4]) { return (site[0] + site[1] + site[2] + site[3]) % 2; }

int site_index(const int L[4], const int site[4]) {
    int block = 0, corner = 0;
    for (int mu = 3; mu >= 0; mu--) {
        block = block * (L[mu] / 2) + site[mu] / 2;
        corner = 2 * corner + site[mu] % 2;
    }
    return parity_of(site) * volume_of(L) / 2 + 8 * block + corner / 2;
}

/* Both stored rows hold the boundary's sign, so their cross product has lost it. */
static void load_link(number u[3][3], const int L[4], const float *links, int mu, const int site[4]) {
    const number *rows = (const number *)links + 6 * ((size_t)mu * volume_of(L) + site_index(L, site));
    float sign = mu == 3 && site[3] == L[3] - 1 ? -1 : 1;
#ifdef FAULT_THIRD_ROW
    sign = 1;
#endif
    for (int j = 0; j < 3; j++) {
        const int k = (j + 1) % 3, l = (j + 2) % 3;
        u[0][j] = rows[j];
        u[1][j] = rows[3 + j];
        u[2][j] = sign * conjf(rows[k] * rows[3 + l] - rows[l] * rows[3 + k]);
    }
}

/* sum += (1 + sign gamma_mu) U psi, or with U's adjoint. The projector has rank 2, so U multiplies two spins only. */
static void add_hop(int rhs, number sum[12][rhs], int sign, int mu, number u[3][3], int adjoint, const number *psi) {
    for (int spin = 0; spin < 2; spin++) {
        const int other = COLUMN[mu][spin];
        for (int n = 0; n < rhs; n++) {
            number half[3];
            for (int j = 0; j < 3; j++)
                half[j] = psi[(3 * spin + j) * rhs + n] + sign * GAMMA[mu][spin] * psi[(3 * other + j) * rhs + n];
            for (int i = 0; i < 3; i++) {
                number product = 0;
                for (int j = 0; j < 3; j++) product += (adjoint ? conjf(u[j][i]) : u[i][j]) * half[j];
                sum[3 * spin + i][n] += product;
                sum[3 * other + i][n] += sign * GAMMA[mu][other] * product;
            }
        }
    }
}

/* out += a B sum, for one packed Hermitian 6x6 block B. */
static void add_block(int rhs, number out[6][rhs], float a, const float *block, number sum[6][rhs]) {
    const number *below = (const number *)(block + 6);
    for (int j = 0; j < 6; j++) {
        for (int n = 0; n < rhs; n++) out[j][n] += a * block[j] * sum[j][n];
        for (int i = j + 1; i < 6; i++, below++)
            for (int n = 0; n < rhs; n++) {
                out[i][n] += a * *below * sum[j][n];
                out[j][n] += a * conjf(*below) * sum[i][n];
            }
    }
}

void clover_hop(const int L[4], int parity, int dagger, int rhs, float a, const float *links, const float *inverse,
                const float *psi, const float *x, float *out) {
    const int half_volume = volume_of(L) / 2;
    const size_t spinor = 12 * (size_t)rhs;
    for (int count = 0; count < 2 * half_volume; count++) {
        const int site[4] = {count % L[0], count / L[0] % L[1], count / L[0] / L[1] % L[2], count / L[0] / L[1] / L[2]};
        if (parity_of(site) != parity) continue;
        const size_t index = site_index(L, site), start = index % half_volume * spinor;
        number sum[12][rhs], u[3][3], (*result)[rhs] = (void *)((number *)out + start);
        for (int i = 0; i < 12; i++)
            for (int n = 0; n < rhs; n++) {
                sum[i][n] = 0;
                result[i][n] = x ? ((const number *)x)[start + i * rhs + n] : 0;
            }
        for (int mu = 0; mu < 4; mu++)
            for (int step = -1; step <= 1; step += 2) {
                int next[4] = {site[0], site[1], site[2], site[3]};
                next[mu] = (site[mu] + step + L[mu]) % L[mu];
                load_link(u, L, links, mu, step > 0 ? site : next);
                const number *neighbour = (const number *)psi + site_index(L, next) % half_volume * spinor;
                add_hop(rhs, sum, dagger ? step : -step, mu, u, step < 0, neighbour);
            }
        for (int chirality = 0; chirality < 2; chirality++)
            add_block(rhs, result + 6 * chirality, a, inverse + 72 * index + 36 * chirality, sum + 6 * chirality);
    }
}

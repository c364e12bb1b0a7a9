! The generator of inputs: each number is a hash of a seed, a field, a global site and a component. Fortran 2018.
!
!     type(refqcd_field) :: links
!     real(real64) :: u(18)
!     links = refqcd_generated(c, 'links')
!     call refqcd_generate(links, x, mu, u)      ! x = [x, y, z, t] on the whole lattice
!
! Coordinates and slots count from 0. The reals have the order of refqcd.h: (re, im) fastest, then colour or column,
! then spin or row. They are meant in your own gamma basis and normalisation, and links hold no boundary phase.
module refqcd_generator
    use, intrinsic :: iso_fortran_env, only: int64, real64
    implicit none
    private
    public :: refqcd_field, refqcd_generate, refqcd_generator_failures
    public :: refqcd_splitmix, refqcd_site_state, refqcd_uniform

    type refqcd_field
        integer(int64) :: key = 0    ! refqcd_splitmix(seed, the field's number).
        integer :: extents(4) = 1    ! Of the whole lattice: x, y, z, t.
        character(15) :: recipe = '' ! One of refqcd_recipes.
        integer :: slots = 0         ! Of one site: its directions, slices s or chiralities, for each right-hand side.
        integer :: reals = 0         ! Of one slot.
        real(real64) :: diagonal = 0 ! Of a balanced clover term.
    end type

    character(15), parameter, public :: refqcd_recipes(6) = &
        [character(15) :: 'uniform', 'su3', 'prepared', 'algebra', 'clover', 'balanced_clover']
    integer(int64), parameter :: components_of_slot = 128
    integer(int64), parameter :: step = ior(shiftl(int(z'9E3779B9', int64), 32), int(z'7F4A7C15', int64))
    integer(int64), parameter :: first_factor = ior(shiftl(int(z'BF58476D', int64), 32), int(z'1CE4E5B9', int64))
    integer(int64), parameter :: second_factor = ior(shiftl(int(z'94D049BB', int64), 32), int(z'133111EB', int64))

contains

    ! Fortran's integers must not overflow, and optimisers rely on that. So sums and products modulo 2^64 go in pieces.
    elemental integer(int64) function plus(a, b)
        integer(int64), intent(in) :: a, b
        integer(int64) :: low
        low = ibits(a, 0, 32) + ibits(b, 0, 32)
        plus = ior(shiftl(shiftr(a, 32) + shiftr(b, 32) + shiftr(low, 32), 32), ibits(low, 0, 32))
    end function

    elemental integer(int64) function times(a, b)
        integer(int64), intent(in) :: a, b
        integer(int64) :: low, middle, high
        low = ibits(a, 0, 22)*ibits(b, 0, 22)
        middle = ibits(a, 0, 22)*ibits(b, 22, 22) + ibits(a, 22, 22)*ibits(b, 0, 22) + shiftr(low, 22)
        high = ibits(a, 0, 22)*shiftr(b, 44) + ibits(a, 22, 22)*ibits(b, 22, 22) + shiftr(a, 44)*ibits(b, 0, 22)
        times = ior(shiftl(high + shiftr(middle, 22), 44), ior(shiftl(ibits(middle, 0, 22), 22), ibits(low, 0, 22)))
    end function

    ! Output `number`, from 0, of SplitMix64 (Steele, Lea and Flood). For one state it is a bijection of the number.
    elemental integer(int64) function refqcd_splitmix(state, number) result(bits)
        integer(int64), intent(in) :: state, number
        bits = plus(state, times(plus(number, 1_int64), step))
        bits = times(ieor(bits, shiftr(bits, 30)), first_factor)
        bits = times(ieor(bits, shiftr(bits, 27)), second_factor)
        bits = ieor(bits, shiftr(bits, 31))
    end function

    ! The state from which a site's components are hashed. Coordinates beyond the lattice wrap around.
    pure integer(int64) function refqcd_site_state(key, extents, x) result(state)
        integer(int64), intent(in) :: key
        integer, intent(in) :: extents(4), x(4)
        integer(int64) :: site
        integer :: mu
        site = 0
        do mu = 4, 1, -1
            site = site*extents(mu) + modulo(x(mu), extents(mu))
        end do
        state = refqcd_splitmix(key, site)
    end function

    ! A real in [-1, 1) with 53 bits. No step rounds.
    elemental real(real64) function refqcd_uniform(site_state, component)
        integer(int64), intent(in) :: site_state, component
        refqcd_uniform = real(shiftr(refqcd_splitmix(site_state, component), 11), real64)*2.0_real64**(-52) - 1
    end function

    ! All matrices here are (column, row).
    pure function matrix_of(r, n) result(m)
        real(real64), intent(in) :: r(:)
        integer, intent(in) :: n
        complex(real64) :: m(n, n)
        m = reshape(cmplx(r(1:2*n*n:2), r(2:2*n*n:2), real64), [n, n])
    end function

    pure function unit_matrix(n) result(m)
        integer, intent(in) :: n
        complex(real64) :: m(n, n)
        integer :: k
        m = 0
        do k = 1, n
            m(k, k) = 1
        end do
    end function

    ! Rotate the rows (1, 2), (2, 3) and (3, 1) of the unit matrix in turn by [[a, b], [-b*, a*]].
    pure function su3(r) result(u)
        real(real64), intent(in) :: r(:)
        complex(real64) :: u(3, 3), a, b, upper(3), lower(3)
        real(real64) :: v(3), weight
        integer :: k
        u = unit_matrix(3)
        do k = 1, 3
            v = r(3*k - 2:3*k)/4
            weight = 2/(1 + v(1)*v(1) + v(2)*v(2) + v(3)*v(3))
            a = cmplx(weight - 1, weight*v(1), real64)
            b = cmplx(weight*v(2), weight*v(3), real64)
            upper = u(:, k)
            lower = u(:, mod(k, 3) + 1)
            u(:, k) = a*upper + b*lower
            u(:, mod(k, 3) + 1) = conjg(a)*lower - conjg(b)*upper
        end do
    end function

    pure subroutine put(m, reals)
        complex(real64), intent(in) :: m(:, :)
        real(real64), intent(out) :: reals(2, size(m, 1), size(m, 2))
        reals(1, :, :) = real(m, real64)
        reals(2, :, :) = aimag(m)
    end subroutine

    ! Give the f%reals numbers of one slot at the global site x.
    pure subroutine refqcd_generate(f, x, slot, reals)
        type(refqcd_field), intent(in) :: f
        integer, intent(in) :: x(4), slot
        real(real64), intent(out) :: reals(f%reals)
        real(real64) :: r(max(f%reals, 28))
        complex(real64) :: m(3, 3), term(6, 6)
        integer(int64) :: state
        integer :: n
        state = refqcd_site_state(f%key, f%extents, x)
        do n = 1, merge(9, merge(28, f%reals, f%recipe == 'prepared'), f%recipe == 'su3')
            r(n) = refqcd_uniform(state, components_of_slot*slot + n - 1)
        end do
        select case (f%recipe)
        case ('uniform')
            reals = r(:f%reals)
        case ('su3')
            call put(su3(r), reals)
        case ('prepared')
            call put(merge(-0.125_real64, 0.125_real64, r(28) < 0)*(5*su3(r) + matrix_of(r(10:), 3)), reals)
        case ('algebra')
            m = matrix_of(r, 3)
            m = (m - conjg(transpose(m)))/2
            call put(m - unit_matrix(3)*((m(1, 1) + m(2, 2) + m(3, 3))/3), reals)
        case default
            term = matrix_of(r, 6)
            term = (term + conjg(transpose(term)))/4
            if (f%recipe == 'balanced_clover') term(4:, 4:) = -term(:3, :3)
            call put((5*unit_matrix(6) + term)*merge(f%diagonal/5, 1.0_real64, f%recipe == 'balanced_clover'), reals)
        end select
    end subroutine

    ! Count the test vectors that this build gets wrong. Each is the sum of n reals(n) of one recipe, for seed 1,
    ! field 2 and slot 1 at the last site but one of a lattice that has more than 2^32.
    pure integer function refqcd_generator_failures() result(failures)
        integer, parameter :: reals(6) = [24, 18, 18, 18, 72, 72]
        real(real64), parameter :: sums(6) = [ &
            -42.5040607201623_real64, 20.5524426424059_real64, 5.2515571598082_real64, &
            -17.3287218179606_real64, 1088.0278389603575_real64, 230.6196391880629_real64]
        type(refqcd_field) :: f
        real(real64) :: values(72)
        integer :: k, n
        failures = 0
        do k = 1, 6
            f = refqcd_field(refqcd_splitmix(1_int64, 2_int64), [256, 256, 256, 512], refqcd_recipes(k), 2, reals(k), 1)
            call refqcd_generate(f, [254, 255, 255, 511], 1, values)
            if (.not. abs(sum([(n*values(n), n=1, f%reals)]) - sums(k)) < 1e-11_real64) failures = failures + 1
        end do
    end function
end module

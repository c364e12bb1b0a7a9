! The cases of `refqcd export --sampled`: their generated inputs, their samples and their block sums.
!
!     c%rank = my_rank                         ! Leave it at -1 if one process has the whole lattice.
!     psi = refqcd_generated(c, 'psi')         ! Fill your arrays with refqcd_generate.
!     ...
!     call refqcd_write_samples(c, 'out', read_site, origin)
!     call refqcd_write_block_sums(c, 'out', read_site, origin)
!
! `origin` is the rank's first site on the whole lattice, by default [0, 0, 0, 0]. Each rank writes files of its own,
! and none communicates.
module refqcd_sampled
    use, intrinsic :: iso_fortran_env, only: int8, int64, real64
    use refqcd
    use refqcd_generator
    implicit none
    private
    public :: refqcd_generated, refqcd_site_reader, refqcd_write_samples, refqcd_write_block_sums

    abstract interface
        ! Your routine that gives an output at the global site x, from 0: (re, im) fastest, then colour or column,
        ! spin or row, s or direction, and right-hand side. It is asked only for this rank's sites. Give zeros where a
        ! half field has no values.
        subroutine refqcd_site_reader(x, reals)
            import :: real64
            integer, intent(in) :: x(4)
            real(real64), intent(inout) :: reals(:)
        end subroutine
    end interface

    ! The part of an output that one rank holds, and the reals of one site.
    type part
        integer :: origin(4) = 0, local(4), reals
    end type

contains

    ! The key `group.name`, which the case must have.
    function sampled_key(c, group, name) result(key)
        type(refqcd_case), intent(in) :: c
        character(*), intent(in) :: group, name
        character(:), allocatable :: key
        key = group//'.'//name
        if (.not. refqcd_has(c, 'sampled.seed')) call refqcd_fail(c%name, 'this case was not exported with --sampled')
        if (.not. refqcd_has(c, key)) call refqcd_fail(name, 'this case has no such field; see its entry in README.md')
    end function

    integer(int64) function key_of(c, field)
        type(refqcd_case), intent(in) :: c
        integer, intent(in) :: field
        character(:), allocatable :: text
        integer(int64) :: seed
        integer :: status
        text = refqcd_word(c, 'sampled.seed')
        read (text, *, iostat=status) seed
        if (status /= 0) call refqcd_fail('sampled.seed', 'the value is not a number')
        key_of = refqcd_splitmix(seed, int(field, int64))
    end function

    ! Describe an input, by its name in README.md ('links', 'psi', ...), for refqcd_generate.
    type(refqcd_field) function refqcd_generated(c, input) result(f)
        type(refqcd_case), intent(in) :: c
        character(*), intent(in) :: input
        character(:), allocatable :: key, text
        integer :: field, status
        key = sampled_key(c, 'generated', input)
        text = refqcd_word(c, key)
        read (text, *, iostat=status) field, f%recipe, f%slots, f%reals
        if (status /= 0 .or. all(f%recipe /= refqcd_recipes)) &
            call refqcd_fail(input, 'its recipe needs the folder''s own refqcd.f90')
        f%key = key_of(c, field)
        f%extents = c%extents
        if (f%recipe == 'balanced_clover') f%diagonal = refqcd_real(c, key, 5)
    end function

    type(part) function part_of(c, output, origin) result(own)
        type(refqcd_case), intent(in) :: c
        character(*), intent(in) :: output
        integer, intent(in), optional :: origin(4)
        own%reals = refqcd_int(c, sampled_key(c, 'sampled.output', output))
        own%local = c%extents/merge(1, c%rank_grid, c%rank < 0)
        if (present(origin)) own%origin = origin
        if (c%rank >= product(c%rank_grid)) &
            call refqcd_fail(c%name, 'the case has no such rank; export it with your rank grid')
        if (any(own%origin < 0 .or. own%origin >= c%extents .or. mod(own%origin, own%local) /= 0)) &
            call refqcd_fail(c%name, 'no rank''s part begins at this origin; set c%rank, and check the rank grid')
    end function

    ! What the reader leaves out stays NaN, and fails.
    subroutine read_checked(read_site, x, reals)
        procedure(refqcd_site_reader) :: read_site
        integer, intent(in) :: x(4)
        real(real64), intent(out) :: reals(:)
        reals = transfer(spread(-1_int64, 1, size(reals)), reals)
        call read_site(x, reals)
    end subroutine

    ! The rank of a grid that has only one writes the file of the whole lattice.
    subroutine write_reals(c, output, ending, reals)
        type(refqcd_case), intent(in) :: c
        character(*), intent(in) :: output, ending
        real(real64), intent(in) :: reals(:, :)
        integer(int8), allocatable :: bytes(:)
        type(refqcd_case) :: one
        one = c
        if (product(c%rank_grid) == 1) one%rank = -1
        allocate (bytes, source=transfer(reals, [0_int8]))
        call refqcd_swap(c, 8_int64, bytes)
        call refqcd_write(one, output, bytes, size(bytes, kind=int64), ending)
    end subroutine

    ! Write this rank's samples of an output, by its name in README.md (most often 'out').
    subroutine refqcd_write_samples(c, output, read_site, origin)
        type(refqcd_case), intent(in) :: c
        character(*), intent(in) :: output
        procedure(refqcd_site_reader) :: read_site
        integer, intent(in), optional :: origin(4)
        character(:), allocatable :: path
        real(real64), allocatable :: samples(:, :)
        type(part) :: own
        integer :: unit, status, line, written, x(4), rank
        own = part_of(c, output, origin)
        allocate (samples(own%reals, refqcd_int(c, 'sampled.count')))
        path = c%folder//'/'//refqcd_word(c, 'sampled.list')
        open (newunit=unit, file=path, action='read', status='old', iostat=status)
        if (status /= 0) call refqcd_fail(path, 'it cannot be read')
        written = 0
        do line = 1, size(samples, 2)
            read (unit, *, iostat=status) x, rank
            if (status /= 0) call refqcd_fail(path, 'it lists too few sites; export the folder again')
            if (c%rank >= 0 .and. rank /= c%rank) cycle
            if (any(x < own%origin .or. x >= own%origin + own%local)) &
                call refqcd_fail(path, 'it gives this rank a site outside its part; export with your rank_order')
            written = written + 1
            call read_checked(read_site, x, samples(:, written))
        end do
        close (unit)
        call write_reals(c, output, '', samples(:, :written))
    end subroutine

    elemental real(real64) function weight(state, component)
        integer(int64), intent(in) :: state
        integer, intent(in) :: component
        weight = refqcd_uniform(state, int(component, int64))
        weight = weight + merge(-1, 1, weight < 0)
    end function

    ! Sum an output over blocks, and write the sums. It does nothing if the case has none.
    subroutine refqcd_write_block_sums(c, output, read_site, origin)
        type(refqcd_case), intent(in) :: c
        character(*), intent(in) :: output
        procedure(refqcd_site_reader) :: read_site
        integer, intent(in), optional :: origin(4)
        real(real64), allocatable :: sums(:, :, :, :), weights(:), reals(:)
        type(part) :: own
        integer(int64) :: site, key, stride(4)
        integer :: field, n, block_extents(4), blocks(4), x(4), at(4)
        own = part_of(c, output, origin)
        if (.not. refqcd_has(c, 'sampled.block')) return
        block_extents = [(refqcd_int(c, 'sampled.block', n), n=1, 4)]
        blocks = own%local/block_extents
        stride = [(product(int(own%local(:n - 1), int64)), n=1, 4)]
        field = refqcd_int(c, 'sampled.weights')
        key = key_of(c, field)
        allocate (sums(blocks(1), blocks(2), blocks(3), blocks(4)), source=0.0_real64)
        allocate (reals(own%reals))
        allocate (weights, source=weight(refqcd_splitmix(key_of(c, field + 1), 0_int64), [(n, n=0, own%reals - 1)]))
        do site = 0, stride(4)*own%local(4) - 1
            x = own%origin + int(mod(site/stride, int(own%local, int64)))
            at = (x - own%origin)/block_extents + 1
            call read_checked(read_site, x, reals)
            sums(at(1), at(2), at(3), at(4)) = sums(at(1), at(2), at(3), at(4)) &
                + weight(refqcd_site_state(key, c%extents, x), 0)*sum(weights*reals)
        end do
        call write_reals(c, output, '.sums', reshape(sums, [1, size(sums)]))
    end subroutine
end module

! refqcd.f90: read the cases of a folder that `refqcd export` wrote, and write their outputs. Fortran 2018.
!
!     type(refqcd_case) :: c
!     call refqcd_open(c, 'cases', 'wilson_hop')
!     dagger = refqcd_int(c, 'dagger')
!     call refqcd_read(c, 'psi', psi, c_sizeof(psi))
!     ...
!     call refqcd_write(c, 'out', out, c_sizeof(out))
!
! The calls are those of refqcd.h and refqcd_starter.h, but cases and a parameter's entries count from 1. Ranks count
! from 0. The folder's README.md gives each file's type and axes, slowest first: reverse them. Any failure prints its
! cause and ends the program with status 2.
module refqcd
    use, intrinsic :: iso_c_binding, only: c_f_pointer, c_loc
    use, intrinsic :: iso_fortran_env, only: error_unit, int8, int16, int64, real64
    implicit none
    private
    public :: refqcd_case, refqcd_open, refqcd_open_number
    public :: refqcd_has, refqcd_is, refqcd_word, refqcd_entry, refqcd_length, refqcd_int, refqcd_real, refqcd_complex
    public :: refqcd_read, refqcd_write, refqcd_read_site_table
    public :: refqcd_elements, refqcd_load, refqcd_blank, refqcd_store
    public :: refqcd_fail, refqcd_swap ! For the module refqcd_sampled.

    type refqcd_case
        character(:), allocatable :: name
        integer :: extents(4) = 0   ! Of the whole lattice: x, y, z, t. Zero for a case without inputs.
        integer :: ls = 1           ! 1 without a fifth dimension.
        integer :: rank_grid(4) = 1 ! x, y, z, t.
        integer :: rank = -1        ! Set it after opening to use one rank's files. -1 means files without a rank.
        character(:), allocatable :: folder, text
    end type

    type storage
        integer(int64) :: bytes = 0, width = 1 ! Of one file, and of one number.
        integer :: files = 0                   ! 0 if the case lacks the array.
    end type

    interface refqcd_fail
        module procedure fail
    end interface

    interface refqcd_swap
        module procedure swap
    end interface

    character, parameter :: newline = achar(10), carriage_return = achar(13)

contains

    subroutine fail(what, problem)
        character(*), intent(in) :: what, problem
        write (error_unit, '(4a)') 'refqcd.f90: ', what, ': ', trim(problem)
        stop 2
    end subroutine

    integer function opened(path, action) result(unit)
        character(*), intent(in) :: path, action
        character(4096) :: message
        integer :: status
        open (newunit=unit, file=path, access='stream', form='unformatted', action=action, &
              status=trim(merge('old    ', 'replace', action == 'read')), iostat=status, iomsg=message)
        if (status /= 0) call fail(path, message)
    end function

    ! A whole file, with a newline before and after each line. List-directed input would stop at a path's slash.
    function text_of(path) result(text)
        character(*), intent(in) :: path
        character(:), allocatable :: text
        integer :: unit, length, status, at
        unit = opened(path, 'read')
        inquire (unit, size=length)
        allocate (character(max(length, 0) + 2) :: text)
        text(:) = newline
        read (unit, iostat=status) text(2:length + 1)
        if (status /= 0) call fail(path, 'it cannot be read')
        close (unit)
        text(len(text):) = newline
        do at = 1, len(text)
            if (text(at:at) == carriage_return) text(at:at) = newline
        end do
    end function

    ! Whether the case has a parameter.
    pure logical function refqcd_has(c, key)
        type(refqcd_case), intent(in) :: c
        character(*), intent(in) :: key
        refqcd_has = index(c%text, newline//key//' ') > 0
    end function

    ! A parameter's text, as in refqcd_word(c, 'kernel') or refqcd_word(c, 'form').
    function refqcd_word(c, key) result(word)
        type(refqcd_case), intent(in) :: c
        character(*), intent(in) :: key
        character(:), allocatable :: word
        integer :: first
        if (.not. refqcd_has(c, key)) call fail(key, 'this case has no such parameter; see its entry in README.md')
        first = index(c%text, newline//key//' ') + len(key) + 2
        word = c%text(first:first + index(c%text(first:), newline) - 2)
    end function

    ! A parameter with one value has it at every place, which suits coefficients that may depend on s.
    function refqcd_entry(c, key, place) result(token)
        type(refqcd_case), intent(in) :: c
        character(*), intent(in) :: key
        integer, intent(in), optional :: place
        character(:), allocatable :: token
        integer :: n
        token = refqcd_word(c, key)
        if (index(token, ' ') == 0) return
        if (present(place)) then
            if (place < 1 .or. place > refqcd_length(c, key, 1)) call fail(key, 'the index is out of range')
            do n = 2, place
                token = token(index(token, ' ') + 1:)
            end do
        end if
        token = token(:index(token//' ', ' ') - 1)
    end function

    ! Whether a parameter is a given word.
    logical function refqcd_is(c, key, word)
        type(refqcd_case), intent(in) :: c
        character(*), intent(in) :: key, word
        refqcd_is = refqcd_entry(c, key) == word
    end function

    ! The number of a parameter's entries: 0 if the case has none, and `spread` for a single value.
    integer function refqcd_length(c, key, spread) result(length)
        type(refqcd_case), intent(in) :: c
        character(*), intent(in) :: key
        integer, intent(in) :: spread
        character(:), allocatable :: text
        integer :: at
        length = 0
        if (.not. refqcd_has(c, key)) return
        text = refqcd_word(c, key)
        if (len(text) > 0) length = 1 + count([(text(at:at) == ' ', at=1, len(text))])
        if (length == 1) length = spread
    end function

    ! An entry of a parameter, by default the first.
    complex(real64) function refqcd_complex(c, key, place) result(number)
        type(refqcd_case), intent(in) :: c
        character(*), intent(in) :: key
        integer, intent(in), optional :: place
        character(:), allocatable :: token
        integer :: status
        token = refqcd_entry(c, key, place)
        if (index(token, '(') /= 1) token = '('//token//',0)'
        read (token, *, iostat=status) number
        if (status /= 0) call fail(key, 'the value is not a number')
    end function

    real(real64) function refqcd_real(c, key, place)
        type(refqcd_case), intent(in) :: c
        character(*), intent(in) :: key
        integer, intent(in), optional :: place
        refqcd_real = real(refqcd_complex(c, key, place), real64)
    end function

    ! A whole number. Flags are 0 or 1, and a parity is 0 (even), 1 (odd) or -1 (all sites).
    integer function refqcd_int(c, key, place)
        type(refqcd_case), intent(in) :: c
        character(*), intent(in) :: key
        integer, intent(in), optional :: place
        refqcd_int = nint(refqcd_real(c, key, place))
    end function

    ! Open a case by its name.
    subroutine refqcd_open(c, folder, name)
        type(refqcd_case), intent(out) :: c
        character(*), intent(in) :: folder, name
        integer :: mu
        c%folder = trim(folder)
        c%name = trim(name)
        c%text = text_of(c%folder//'/cases/'//c%name//'.txt')
        do mu = 1, 4
            if (refqcd_has(c, 'lattice')) c%extents(mu) = refqcd_int(c, 'lattice', mu)
            c%rank_grid(mu) = refqcd_int(c, 'rank_grid', mu)
        end do
        if (refqcd_has(c, 'slices')) c%ls = refqcd_int(c, 'slices')
    end subroutine

    ! Open a folder's case number 1, 2, ... It is false past the last.
    logical function refqcd_open_number(c, folder, number) result(found)
        type(refqcd_case), intent(out) :: c
        character(*), intent(in) :: folder
        integer, intent(in) :: number
        character(:), allocatable :: names
        integer :: n
        names = text_of(trim(folder)//'/cases.txt')
        found = .false.
        do n = 1, number
            names = names(index(names, newline):)
            found = verify(names, newline) > 0
            if (.not. found) return
            names = names(verify(names, newline):)
        end do
        if (found) call refqcd_open(c, folder, names(:index(names, newline) - 1))
    end function

    function ending(rank, part)
        integer, intent(in) :: rank
        character(*), intent(in), optional :: part
        character(:), allocatable :: ending
        character(20) :: digits
        digits = ''
        if (rank >= 0) write (digits, '(a, i0)') '.rank', rank
        ending = trim(digits)
        if (present(part)) ending = ending//part
        ending = ending//'.bin'
    end function

    subroutine read_bytes(c, input, rank, part, bytes)
        type(refqcd_case), intent(in) :: c
        character(*), intent(in) :: input
        integer, intent(in) :: rank
        character(*), intent(in), optional :: part
        integer(int8), intent(out), contiguous :: bytes(:)
        character(:), allocatable :: path
        integer(int64) :: length
        integer :: unit, status
        if (.not. refqcd_has(c, 'input.'//input)) call fail(input, 'this case has no such input; see README.md')
        path = c%folder//'/'//refqcd_word(c, 'input.'//input)//ending(rank, part)
        unit = opened(path, 'read')
        inquire (unit, size=length)
        if (length < size(bytes, kind=int64)) call fail(path, 'it is smaller than the buffer; see README.md')
        if (length > size(bytes, kind=int64)) call fail(path, 'it is larger than the buffer; see README.md')
        read (unit, iostat=status) bytes
        if (status /= 0) call fail(path, 'it cannot be read')
        close (unit)
    end subroutine

    subroutine write_bytes(c, output, rank, part, bytes)
        type(refqcd_case), intent(in) :: c
        character(*), intent(in) :: output
        integer, intent(in) :: rank
        character(*), intent(in), optional :: part
        integer(int8), intent(in), contiguous :: bytes(:)
        character(:), allocatable :: path
        character(4096) :: message
        integer :: unit, status
        path = c%folder//'/'//c%name//'.'//output//ending(rank, part)
        unit = opened(path, 'write')
        write (unit, iostat=status, iomsg=message) bytes
        if (status == 0) close (unit, iostat=status, iomsg=message)
        if (status /= 0) call fail(path, message)
    end subroutine

    ! Read an input, by its name in README.md, into an array of any type. `bytes` must be the file's size.
    ! They are copied as they are. `part` is the ending of a file beside the numbers, such as '.norm'.
    subroutine refqcd_read(c, input, array, bytes, part)
        type(refqcd_case), intent(in) :: c
        character(*), intent(in) :: input
        type(*), intent(inout), target :: array(*)
        integer(int64), intent(in) :: bytes
        character(*), intent(in), optional :: part
        integer(int8), pointer, contiguous :: raw(:)
        call c_f_pointer(c_loc(array), raw, [bytes])
        call read_bytes(c, input, c%rank, part, raw)
    end subroutine

    ! Write an output, by its name in README.md (most often 'out'). Reduced numbers belong to no rank.
    subroutine refqcd_write(c, output, array, bytes, part)
        type(refqcd_case), intent(in) :: c
        character(*), intent(in) :: output
        type(*), intent(in), target :: array(*)
        integer(int64), intent(in) :: bytes
        character(*), intent(in), optional :: part
        integer(int8), pointer, contiguous :: raw(:)
        call c_f_pointer(c_loc(array), raw, [bytes])
        call write_bytes(c, output, c%rank, part, raw)
    end subroutine

    ! Read the layout's site table: for each site of this rank's block, its index in memory, from 0.
    subroutine refqcd_read_site_table(c, table)
        type(refqcd_case), intent(in) :: c
        integer, intent(out) :: table(:)
        integer, allocatable :: tables(:, :)
        character(:), allocatable :: path, text
        integer :: at, numbers, status
        path = c%folder//'/site_table.txt'
        text = text_of(path)
        numbers = 0
        do at = 1, len(text)
            if (text(at:at) == newline) text(at:at) = ' '
            if (at > 1 .and. text(at:at) == ' ') numbers = numbers + merge(0, 1, text(at - 1:at - 1) == ' ')
        end do
        ! The file has one table for all ranks, or one for each.
        allocate (tables(size(table), numbers/max(size(table), 1)))
        read (text, *, iostat=status) tables
        if (status /= 0 .or. numbers == 0 .or. size(tables) /= numbers .or. maxval(tables) + 1 /= size(table)) &
            call fail(path, 'it lists another number of sites; see README.md')
        table = tables(:, min(max(c%rank, 0) + 1, size(tables, 2)))
    end subroutine

    ! The rest handles whole arrays, which hold one rank's block after another in this machine's byte order.

    type(storage) function storage_of(c, array) result(stored)
        type(refqcd_case), intent(in) :: c
        character(*), intent(in) :: array
        stored = storage()
        if (.not. refqcd_has(c, 'stored.'//array)) return
        stored%width = refqcd_int(c, 'stored.'//array, 2)
        stored%bytes = nint(refqcd_real(c, 'stored.'//array, 3), int64)
        stored%files = refqcd_int(c, 'stored.'//array, 4)
    end function

    ! How many elements of so many `bits` an array such as 'input.psi' has: 0 if the case lacks it. `expected` is
    ! its stored type, as README.md names it, or '' for any.
    integer(int64) function refqcd_elements(c, array, expected, bits)
        type(refqcd_case), intent(in) :: c
        character(*), intent(in) :: array, expected
        integer, intent(in) :: bits
        type(storage) :: stored
        stored = storage_of(c, array)
        refqcd_elements = stored%bytes*stored%files/(bits/8)
        if (stored%files == 0 .or. expected == '') return
        if (.not. refqcd_is(c, 'stored.'//array, expected) .or. mod(stored%bytes*8, int(bits, int64)) /= 0) &
            call fail(array, 'this program was made for another stored type')
    end function

    ! Change between the files' byte order and this machine's.
    subroutine swap(c, width, bytes)
        type(refqcd_case), intent(in) :: c
        integer(int64), intent(in) :: width
        integer(int8), intent(inout) :: bytes(:)
        integer(int64) :: at
        if (refqcd_is(c, 'stored.byte_order', 'little') .eqv. transfer(1_int16, 0_int8) == 1) return
        do at = 0, size(bytes, kind=int64) - width, width
            bytes(at + 1:at + width) = bytes(at + width:at + 1:-1)
        end do
    end subroutine

    ! Read all ranks' blocks of an input, into an array of the size that refqcd_elements gives.
    subroutine refqcd_load(c, input, part, array)
        type(refqcd_case), intent(in) :: c
        character(*), intent(in) :: input, part
        type(*), intent(inout), target :: array(*)
        integer(int8), pointer, contiguous :: blocks(:, :)
        type(storage) :: stored
        integer :: n
        stored = storage_of(c, 'input.'//input//part)
        if (stored%files == 0) return
        call c_f_pointer(c_loc(array), blocks, [stored%bytes, int(stored%files, int64)])
        do n = 1, stored%files
            call read_bytes(c, input, merge(n - 1, -1, stored%files > 1), part, blocks(:, n))
            call swap(c, stored%width, blocks(:, n))
        end do
    end subroutine

    ! Set all bits of an output, so that what is not written is NaN.
    subroutine refqcd_blank(c, output, part, array)
        type(refqcd_case), intent(in) :: c
        character(*), intent(in) :: output, part
        type(*), intent(inout), target :: array(*)
        integer(int8), pointer, contiguous :: raw(:)
        type(storage) :: stored
        stored = storage_of(c, 'output.'//output//part)
        if (stored%files == 0) return
        call c_f_pointer(c_loc(array), raw, [stored%bytes*stored%files])
        raw = -1_int8
    end subroutine

    ! Write all ranks' blocks of an output. A stage is optional, so one that is still blank is left out.
    subroutine refqcd_store(c, output, part, array)
        type(refqcd_case), intent(in) :: c
        character(*), intent(in) :: output, part
        type(*), intent(in), target :: array(*)
        integer(int8), pointer, contiguous :: blocks(:, :)
        integer(int8), allocatable :: copy(:)
        type(storage) :: stored
        integer :: n
        stored = storage_of(c, 'output.'//output//part)
        if (stored%files == 0) return
        call c_f_pointer(c_loc(array), blocks, [stored%bytes, int(stored%files, int64)])
        if (refqcd_has(c, 'case.stage') .and. all(blocks == -1_int8)) return
        allocate (copy(stored%bytes))
        do n = 1, stored%files
            copy(:) = blocks(:, n)
            call swap(c, stored%width, copy)
            call write_bytes(c, output, merge(n - 1, -1, stored%files > 1), part, copy)
        end do
    end subroutine
end module

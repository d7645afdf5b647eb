package stillyou.android

import android.text.Editable
import android.text.InputType
import android.text.TextWatcher
import android.text.method.PasswordTransformationMethod
import android.view.View
import android.widget.TextView
import java.util.Collections
import java.util.WeakHashMap

/** Follows which watched window is in front, and which field has its focus. Main thread only. */
internal class Screen(
    private val onChange: () -> Unit,
    private val onTextChange: (growth: Int) -> Unit,
) {
    private val marked: MutableSet<View> = Collections.newSetFromMap(WeakHashMap())
    private val followed: MutableSet<TextView> = Collections.newSetFromMap(WeakHashMap())
    private var front: View? = null

    val isInFront: Boolean get() = front != null

    fun watch(root: View) {
        root.viewTreeObserver.addOnWindowFocusChangeListener { setInFront(root, it) }
        root.viewTreeObserver.addOnGlobalFocusChangeListener { _, _ -> refresh() }
        // Compose and WebView move the focus among their own fields without telling, but they do redraw.
        root.viewTreeObserver.addOnPreDrawListener { true.also { refresh() } }
        root.addOnAttachStateChangeListener(
            object : View.OnAttachStateChangeListener {
                override fun onViewAttachedToWindow(view: View) = Unit

                override fun onViewDetachedFromWindow(view: View) = setInFront(root, false)
            },
        )
        setInFront(root, root.hasWindowFocus())
    }

    fun mark(view: View) {
        marked.add(view)
        refresh()
    }

    /** Whether a marked view shows at this place on the screen. */
    fun isMarked(
        x: Float,
        y: Float,
    ): Boolean =
        marked.any { view ->
            val (left, top) = IntArray(2).also(view::getLocationOnScreen)
            view.isShown && view.rootView === front &&
                x.toInt() - left in 0..view.width && y.toInt() - top in 0..view.height
        }

    /** An editor that is no `TextView` does not say what it takes, so that may be a password. */
    fun takesSecret(): Boolean {
        val focus = front?.findFocus() ?: return false
        if (focus !is TextView) return focus.onCheckIsTextEditor()
        return generateSequence<View>(focus) { it.parent as? View }.any(marked::contains)
    }

    private fun setInFront(
        root: View,
        inFront: Boolean,
    ) {
        front = if (inFront) root else front.takeUnless { it === root }
        refresh()
    }

    private fun refresh() {
        (front?.findFocus() as? TextView)?.let { field ->
            // It stays marked if the user then has the password shown.
            if (field.isPassword()) marked.add(field)
            // Never removed: a TextView fails if that happens while it is calling its watchers.
            if (followed.add(field)) field.addTextChangedListener(Growth(field))
        }
        onChange()
    }

    /** Hears how much a text grew, and reads none of it. */
    private inner class Growth(
        private val field: TextView,
    ) : TextWatcher {
        override fun onTextChanged(
            text: CharSequence?,
            start: Int,
            before: Int,
            count: Int,
        ) {
            if (field.isFocused) onTextChange(count - before)
        }

        override fun beforeTextChanged(
            text: CharSequence?,
            start: Int,
            count: Int,
            after: Int,
        ) = Unit

        override fun afterTextChanged(text: Editable?) = Unit
    }
}

private val PASSWORDS: Set<Int> =
    setOf(
        InputType.TYPE_CLASS_TEXT or InputType.TYPE_TEXT_VARIATION_PASSWORD,
        InputType.TYPE_CLASS_TEXT or InputType.TYPE_TEXT_VARIATION_VISIBLE_PASSWORD,
        InputType.TYPE_CLASS_TEXT or InputType.TYPE_TEXT_VARIATION_WEB_PASSWORD,
        InputType.TYPE_CLASS_NUMBER or InputType.TYPE_NUMBER_VARIATION_PASSWORD,
    )

private fun TextView.isPassword(): Boolean =
    transformationMethod is PasswordTransformationMethod ||
        (inputType and (InputType.TYPE_MASK_CLASS or InputType.TYPE_MASK_VARIATION)) in PASSWORDS
